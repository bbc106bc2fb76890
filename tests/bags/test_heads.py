"""Each head's formulas, by hand or against a loop over bags."""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as binary_cross_entropy

from hfre import InputError
from hfre.models import BagRelationConfig
from hfre.models.bag.heads import Reading
from hfre.models.bag.model import HEADS
from hfre.nn.segments import Segments
from tests.bags.models import tiny_bag_model, tiny_bags


def make_head(name, relations=3, width=4, **options):
    torch.manual_seed(0)
    labels = {number: f"r{number}" if number else "NA" for number in range(relations)}
    head = HEADS[name](BagRelationConfig(head=name, id2label=labels, **options), width)
    for weight in head.parameters():
        torch.nn.init.normal_(weight)
    return head.eval()


def segments(*sizes):
    return Segments.of(torch.tensor(sizes), sum(sizes))


def slow_logits(head, name, vectors, relation):
    """One bag's logits when `relation` is the query."""
    if name == "att":
        query = head.diagonal * head.classifier.weight[relation]
        return head.classifier((vectors @ query).softmax(0) @ vectors)
    if name == "avg":
        return head.classifier(vectors.mean(0))
    logits = head.classifier(vectors)
    return logits[(logits if head.sigmoid else logits.log_softmax(1))[:, relation].argmax()]


@pytest.mark.parametrize("name", ["mil", "att", "avg"])
@pytest.mark.parametrize("objective", ["softmax", "sigmoid"])
def test_scores_and_loss_match_a_loop_over_bags(name, objective):
    head, bags = make_head(name, objective=objective), segments(3, 1, 4)
    vectors, labels = torch.randn(8, 4), torch.tensor([[1, 2], [0, -100], [2, -100]])
    table = torch.stack(
        [torch.stack([slow_logits(head, name, bag, r) for r in range(3)]) for bag in vectors.split([3, 1, 4])]
    )
    if objective == "softmax":
        scores = table.softmax(2).diagonal(dim1=1, dim2=2)
        loss = -scores[[0, 0, 1, 2], [1, 2, 0, 2]].log().sum() / 3
    else:
        real = table.diagonal(dim1=1, dim2=2)[:, 1:]
        scores = torch.cat([1 - real.sigmoid().amax(1, keepdim=True), real.sigmoid()], 1)
        loss = binary_cross_entropy(real, torch.tensor([[1.0, 1], [0, 0], [0, 1]]), reduction="sum") / 3
    reading = head.read(vectors, None)
    torch.testing.assert_close(head.log_scores(reading.logits, reading.keys, bags).exp(), scores)
    torch.testing.assert_close(head.loss(reading, bags, labels), loss)


def test_mil_trains_the_one_sentence_that_each_bags_own_label_selects():
    probabilities = [[2, 7, 1], [5, 4, 1], [1, 1, 8], [3, 3, 4], [1, 8, 1], [4, 3, 3]]
    logits = (torch.tensor(probabilities) / 10).log().requires_grad_()
    loss = make_head("mil").loss(
        Reading(logits, logits.detach(), None), segments(3, 1, 2), torch.tensor([[0], [1], [2]])
    )
    loss.backward()
    assert logits.grad.any(1).tolist() == [False, True, False, True, False, True]
    assert loss.item() == pytest.approx(-math.log(0.5 * 0.3 * 0.3) / 3)


@pytest.mark.parametrize("encoder", ["pcnn", "transformer"])
def test_mil_selects_without_dropout(encoder, tiny_encoder, monkeypatch):
    model = tiny_bag_model(encoder, "mil", tiny_encoder, dropout=0.5, encoder_dropout=0.5)
    batch, seen = model.collator(list(tiny_bags())), []
    monkeypatch.setattr(model.head, "loss", lambda reading, *rest: seen.append(reading))
    model.eval()(**batch), model.train()(**batch)
    torch.testing.assert_close(seen[0].keys, seen[1].keys)
    assert model.encoder.training and not torch.allclose(seen[0].logits, seen[1].logits)


def test_under_attention_each_relation_keeps_its_own_probability():
    logits, keys = torch.tensor([[0.7, 0.3], [0.6, 0.4]]).log(), 99 * torch.eye(2)
    assert make_head("att", 2).log_scores(logits, keys, segments(2)).exp()[0].tolist() == pytest.approx([0.7, 0.4])


def test_dropout_keeps_the_mean():
    dropped = make_head("avg", dropout=0.25).train().drop(torch.ones(301, 333))
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.25, 1), abs=0.01)


def test_a_bag_of_several_passages_gets_one_attention_over_all_its_tokens(tiny_encoder):
    model = tiny_bag_model("transformer", "passage", tiny_encoder, max_length=24, passage_length=40)
    instances, head = tiny_bags().instances[:12], model.head
    batch = model.collator([{"instances": instances}])
    assert batch["bag_sizes"].item() > 3
    states = model.encoder.backbone(batch["input_ids"], batch["attention_mask"])[0][batch["attention_mask"]]
    attended = head.queries(states).softmax(0).T @ states
    expected = head.classifier(attended).diagonal().sigmoid().tolist()
    assert model.score(instances, np.array([12]), "fp32")[0, 1:] == pytest.approx(expected[1:], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "birnn", "head": "passage"}, "'passage'.*'birnn'"),
        ({"head": "dcre", "objective": "sigmoid"}, "'dcre'.*softmax"),
        ({"head": "one"}, "Unknown head 'one'"),
        ({"id2label": {0: "sued", 1: "funds"}}, "NA"),
        ({"encoder": "owner/bert"}, "from_encoder"),
    ],
)
def test_an_impossible_combination_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        BagRelationConfig(**options)
