import math
from itertools import product

import pytest
import torch

import hfre
from hfre.data.episodes.pool import Pool
from hfre.models import FewShotTripleConfig
from hfre.models.fewshot.bundled import load_bundled, pack
from hfre.models.fewshot.decoding import resolve
from hfre.models.fewshot.inference import Found, Runner
from hfre.models.fewshot.mpe import MpeHead
from hfre.models.fewshot.tensors import Sentences, Support
from hfre.training.fewshot.sampler import EpisodeSampler
from tests.fewshot.models import tiny_fewshot
from tests.tiny import corpus

VARIANTS = [
    ("span", {}),
    ("mpe", {}),
    ("mpe", {"crf": False, "attention": False, "translation": "none"}),
    ("mpe", {"translation": "signed", "intra_weight": 0.0, "inter_weight": 0.0}),
]


def episode(model, augment=False):
    return EpisodeSampler(Pool(corpus()), model, ways=6, shots=3, augment=augment)(0)


@pytest.mark.parametrize(("method", "options"), VARIANTS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_parameter_gets_a_finite_gradient(method, options, dtype, tiny_encoder):
    model = tiny_fewshot(method, tiny_encoder, **options).train()
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        model(**episode(model, augment=True)).loss.backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    assert [name for name, grad in gradients.items() if grad is None or not grad.isfinite().all()] == []


@torch.no_grad()
def test_span_scores_ignore_the_other_relations_and_match_those_of_given_pairs(tiny_encoder):
    model = tiny_fewshot("span", tiny_encoder)
    batch = episode(model) | {"labels": None}
    found = model(**batch)
    batch |= {"support_rows": batch["support_rows"][2:3], "support_mask": batch["support_mask"][:, 2:3]}
    torch.testing.assert_close(model(**batch, pairs=found.pairs).logits, found.logits[..., 2:3], atol=1e-4, rtol=0)


@torch.no_grad()
def test_without_pruning_span_proposes_every_pair_of_spans_apart(tiny_encoder):
    model = tiny_fewshot("span", tiny_encoder, max_span_words=2, kept_spans=99, kept_pairs=999)
    batch = episode(model) | {"labels": None}
    for pairs, length in zip(model(**batch).pairs.tolist(), batch["word_mask"].sum(1).tolist(), strict=True):
        spans = [(first, last) for first in range(length) for last in range(first, min(first + 2, length))]
        expected = [[*head, *tail] for head, tail in product(spans, spans) if head[1] < tail[0] or tail[1] < head[0]]
        assert sorted(pair for pair in pairs if pair[0] >= 0) == sorted(expected)


@torch.no_grad()
def test_mpe_prototypes_and_regularisers_by_hand():
    head = MpeHead(FewShotTripleConfig(method="mpe"), hidden=1)
    head.translate.weight.fill_(2)
    # Each example is (sentence, head, tail). The second relation has one example.
    vectors = torch.tensor([[[[1.0, 0, 1], [3, math.log(3), 1]], [[0, 1, 3], [9, 9, 9]]]])
    support = Support.of(vectors, torch.tensor([[[True, True], [True, False]]]))
    query = Sentences(torch.tensor([[[1.0], [4]]]), torch.ones(1, 2, dtype=torch.bool), torch.tensor([[2.0]]))
    logits = head(query, support, pairs=torch.tensor([[[0, 0, 1, 1]]])).logits[0, 0]
    attended_head = 0.75 * math.log(3)  # the weights are 1 : 3
    distances = [(6 - 2 * (1 - attended_head)) ** 2, 2**2 + (6 - 4) ** 2]
    assert logits.tolist() == pytest.approx([-distance / math.sqrt(2) for distance in distances])

    intra, inter = head._regularisers(support)
    steps = 2, 2 * (math.log(3) - 1)
    assert intra == pytest.approx(2 * (1 + ((steps[0] - steps[1]) / 2) ** 2) / 2 / 3)
    assert inter == pytest.approx(sum(steps) / 2 / math.hypot(2, sum(steps) / 2))


def test_rival_readings_give_way_and_triples_may_share_an_entity():
    best = Found(0.8, 0, (0, 4), (10, 14))
    rivals = [Found(0.7, 0, (0, 4), (10, 19)), Found(0.7, 0, (10, 14), (0, 4)), Found(0.9, 0, (0, 4), None)]
    other_relation, other_tail = Found(0.6, 1, (0, 4), (10, 14)), Found(0.5, 0, (0, 4), (20, 24))
    everything = [other_tail, *rivals, other_relation, best]
    assert resolve(everything, 0.3) == [best, other_tail]
    assert resolve(everything, 0.3, {(0, 1, False)}) == [best, other_relation, other_tail]
    assert resolve(everything, 0)[2].score == pytest.approx(0.06)


def test_a_runner_leaves_the_callers_model_in_fp32(tiny_encoder):
    model = tiny_fewshot("span", tiny_encoder)
    assert Runner(model, "bf16").model.backbone.dtype == torch.bfloat16
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


def test_short_texts_do_not_pile_up_in_a_batch_as_large_as_a_gpus(tiny_encoder):
    runner = Runner(tiny_fewshot("span", tiny_encoder))
    runner.budget = 32_768
    batches = runner.batches(runner.words.split(["Ines sued Brio"] * 1200))
    assert [len(batch) for batch in batches] == [512, 512, 176]


def test_a_packed_model_loads_with_its_change_merged(tiny_encoder, tmp_path):
    model = hfre.models.FewShotTripleModel.from_encoder(tiny_encoder, threshold=0.3, kept_pairs=7)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn(len(weight), 2) @ torch.randn(2, weight.shape[1]) if weight.dim() == 2 else 0.1
    pack(model, tiny_encoder, rank=2, path=tmp_path / "packed")
    loaded = load_bundled(tmp_path / "packed")
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=3e-3, rtol=0)
    assert (loaded.config.threshold, loaded.config.kept_pairs) == (0.3, 7)
