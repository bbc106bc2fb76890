from itertools import pairwise, product

import pytest
import torch

from hfre.models.fewshot.mpe import pair_tags, tagged_pair
from hfre.nn.crf import SpanCRF

OUTSIDE, B_HEAD, I_HEAD, B_TAIL, I_TAIL = range(5)


def is_legal(path):
    return all(tag not in (I_HEAD, I_TAIL) or before in (tag, tag - 1) for before, tag in pairwise([OUTSIDE, *path]))


def enumerate_paths(crf, emissions):
    inner = crf.crf
    return {
        path: inner.start_transitions[path[0]]
        + sum(emissions[word, tag] for word, tag in enumerate(path))
        + sum(inner.transitions[step] for step in pairwise(path))
        + inner.end_transitions[path[-1]]
        for path in product(range(5), repeat=len(emissions))
        if is_legal(path)
    }


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_likelihood_and_best_path_match_enumeration(seed):
    torch.manual_seed(seed)
    crf, emissions, lengths = SpanCRF(roles=2), 2 * torch.randn(3, 4, 5), [4, 1, 3]
    for weight in crf.parameters():
        weight.normal_()
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    decoded = crf.decode(emissions, mask)
    whole = crf.decode(emissions, mask, once_each=True)
    likelihoods = crf(emissions, decoded, mask)
    for row, length in enumerate(lengths):
        paths = enumerate_paths(crf, emissions[row, :length])
        best = max(paths, key=paths.get)
        once = [path for path in paths if path.count(B_HEAD) == path.count(B_TAIL) == 1] or paths
        assert tuple(whole[row, :length].tolist()) == max(once, key=paths.get)
        assert decoded[row].tolist() == [*best, *[OUTSIDE] * (4 - length)]
        torch.testing.assert_close(likelihoods[row], paths[best] - torch.stack([*paths.values()]).logsumexp(0))


def test_emissions_that_favour_an_illegal_path_still_give_a_legal_one():
    emissions = 9.0 * torch.eye(5)[[OUTSIDE, I_HEAD, I_TAIL]][None]
    assert is_legal(SpanCRF(roles=2).decode(emissions, torch.ones(1, 3, dtype=torch.bool))[0].tolist())


def test_a_role_without_a_tag_is_missing():
    tags = torch.tensor([[OUTSIDE, B_HEAD, I_HEAD, OUTSIDE], [B_TAIL, B_HEAD, B_TAIL, I_TAIL]])
    likelier_later = torch.arange(4.0)[None, :, None].expand(2, 4, 5)
    assert tagged_pair(tags, likelier_later).tolist() == [[1, 2, -1, -1], [1, 1, 2, 3]]


def test_tags_are_legal_for_any_two_spans_and_give_back_those_apart():
    spans = [(first, last) for first in range(5) for last in range(first, 5)]
    pairs = torch.tensor([[*head, *tail] for head, tail in product(spans, spans)])
    tags = pair_tags(pairs, 5)
    assert all(map(is_legal, tags.tolist()))
    apart = (pairs[:, 1] < pairs[:, 2]) | (pairs[:, 3] < pairs[:, 0])
    assert tagged_pair(tags, torch.zeros(*tags.shape, 5))[apart].equal(pairs[apart])
