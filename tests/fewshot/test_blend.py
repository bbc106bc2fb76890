import math

import pytest
import torch
from torch.nn.functional import cosine_similarity

from hfre.models import FewShotTripleConfig
from hfre.models.fewshot.blend import USUAL_WEIGHTS, Blend, nearest, rival_lead
from hfre.models.fewshot.likeness import likeness_clues, views
from hfre.models.fewshot.span import SpanHead
from hfre.models.fewshot.tensors import Sentences


def drawn_from(weights, count):
    """Sentences of one candidate each, which leave nothing to rank."""
    torch.manual_seed(0)
    clues = torch.randn(count, len(weights)) * 0.3 + 0.5
    clues[:, -1] = 1
    return clues, torch.rand(count) < (clues @ weights).sigmoid(), torch.ones(count, dtype=torch.long)


def test_a_fit_recovers_the_weights_behind_the_outcomes():
    weights, blend = torch.linspace(2, -2, len(USUAL_WEIGHTS)), Blend()
    blend.fit(*drawn_from(weights, 50_000), caution=0)
    torch.testing.assert_close(blend.weights, weights, atol=0.15, rtol=0)


def test_a_cautious_fit_keeps_the_usual_slopes():
    blend = Blend()
    blend.fit(*drawn_from(torch.zeros(len(USUAL_WEIGHTS)), 1000), caution=1000)
    torch.testing.assert_close(blend.weights[:-1], Blend().weights[:-1], atol=0.01, rtol=0)


def test_a_clue_that_only_ranks_within_a_sentence_gains_weight():
    torch.manual_seed(0)
    right, clues = torch.arange(4000) % 2 == 0, torch.zeros(4000, len(USUAL_WEIGHTS))
    clues[:, 0] = 5 * torch.randn(2000).repeat_interleave(2) + torch.randn(4000) + right
    clues[:, -1] = 1
    alone, paired = Blend(), Blend()
    alone.fit(clues, right, torch.full([4000], 1), caution=0)
    paired.fit(clues, right, torch.full([2000], 2), caution=0)
    assert paired.weights[0] > 2 * alone.weights[0] > 0


@pytest.mark.parametrize(("bounded", "likeness"), [(True, 1), (False, 2)])
def test_the_likeness_of_a_lone_example_to_itself_is_bounded(bounded, likeness):
    head = SpanHead(FewShotTripleConfig(match_size=8, bounded_likeness=bounded), hidden=6).eval()
    sentences = Sentences(torch.randn(1, 5, 6), torch.ones(1, 5, dtype=torch.bool), torch.randn(1, 6))
    pairs = torch.tensor([[[0, 0, 2, 3]]])
    support = head.summarise(head.describe(sentences, pairs)[None], torch.ones(1, 1, 1, dtype=torch.bool))
    clues = dict(zip(USUAL_WEIGHTS, head(sentences, support, pairs=pairs).clues.flatten().tolist(), strict=True))
    assert clues["likeness"] == pytest.approx(likeness, abs=1e-5)


def test_likeness_clues_match_a_word_by_word_reckoning():
    torch.manual_seed(0)
    lengths, pairs = [3, 5], torch.tensor([[[0, 0, 2, 2]], [[3, 4, 1, 1]]])
    sentences = Sentences(torch.randn(2, 5, 6), torch.arange(5) < torch.tensor(lengths)[:, None], torch.randn(2, 6))
    example = views(sentences, pairs)[1, 0]
    clues = likeness_clues(sentences, pairs, example[None, None], torch.ones(1, 1, 1))
    one, other = (words[:n] - words[:n].mean(0) for words, n in zip(sentences.words, lengths, strict=True))
    # The centre behind a lone example is taken to be half its length.
    expected = {
        "likeness": 2 * cosine_similarity(one[[0, 0, 2, 2]], other[[3, 4, 1, 1]]).mean(),
        "lead_in": 2 * (0 + cosine_similarity(one[1], other[0], dim=0)) / 2,
        "topic": cosine_similarity(*sentences.summary, dim=0) - 1,
    }
    torch.testing.assert_close({name: clue[0, 0, 0] for name, clue in clues.items()}, expected)


def test_the_soft_maximum_ignores_empty_slots_and_repeats():
    near, far, unused = 1.0, 0.0, 9.0
    cosines = torch.tensor([[[[near, far, unused, unused], [near, far, near, far]]]])
    mask = torch.tensor([[[True, True, False, False], [True] * 4]])
    assert nearest(cosines, mask)[0, 0].tolist() == pytest.approx([1 - math.log(2) / 20] * 2)


def test_only_a_possible_pair_with_the_same_head_or_tail_is_a_rival():
    pairs = torch.tensor([[[0, 0, 2, 2], [0, 0, 4, 4], [6, 6, 2, 2], [6, 6, 8, 8], [0, 0, 8, 8]]])
    logits, possible = torch.tensor([[[5.0], [3], [1], [2], [9]]]), torch.tensor([[True] * 4 + [False]])
    assert rival_lead(logits, pairs, possible)[0, :4, 0].tolist() == [0, 2, 4, 0]


def test_rivals_match_a_pair_by_pair_search():
    torch.manual_seed(0)
    pairs, logits, possible = torch.randint(2, (3, 9, 4)), torch.randn(3, 9, 2), torch.rand(3, 9) < 0.7
    leads = rival_lead(logits, pairs, possible)
    for row, at in possible.nonzero():
        same = pairs[row] == pairs[row, at]
        rivals = possible[row] & (same[:, :2].all(1) | same[:, 2:].all(1))
        assert leads[row, at].equal(logits[row, rivals].amax(0) - logits[row, at])


def test_which_of_many_examples_are_kept_does_not_depend_on_their_order():
    torch.manual_seed(0)
    head = SpanHead(FewShotTripleConfig(match_size=1), hidden=2)
    vectors, order = torch.randn(1, 2, 90, 23), torch.randperm(90)
    mask = torch.arange(90) < torch.tensor([[[80], [3]]])
    support, shuffled = head.summarise(vectors, mask), head.summarise(vectors[:, :, order], mask[..., order])
    assert support.mask.sum(-1).tolist() == [[32, 3]] and support.counts.flatten().tolist() == [80, 3]
    torch.testing.assert_close(support.examples[support.mask], shuffled.examples[shuffled.mask])
