"""The compiled chains, against enumeration of every state and against cases worked by hand."""

from itertools import product

import numpy as np
import pytest
import torch

from hfre.models.factor_graph import gibbs
from hfre.models.factor_graph.config import SUPERVISIONS
from hfre.models.factor_graph.model import FactorGraphModel

MENTIONS = [[0, 1, 2], [1, 3], [0, 1, 4]]  # features overlap, so the OR differs from the sum
NA = 1


def random_weights(seed, relations=3, features=5):
    rng = np.random.default_rng(seed)
    shapes = [relations, features, (features, relations)]
    return gibbs.Weights(*(rng.normal(0, 0.7, shape).astype(np.float32) for shape in shapes))


def zeros():
    return gibbs.Weights(*map(np.zeros_like, random_weights(0)))


def graph(weights, supervision=gibbs.AT_LEAST_ONCE, mentions=MENTIONS):
    starts = np.cumsum([0, *map(len, mentions)])
    return gibbs.Graph(weights, np.concatenate(mentions), starts, NA, supervision, np.zeros(5, np.int32))


def score(weights, relation, active):
    features = [feature for mention, on in zip(MENTIONS, active, strict=True) if on for feature in mention]
    shared = weights.relation[list(set(features)), relation].sum()
    return weights.bias[relation] + weights.mention[features].sum() + shared


@pytest.mark.parametrize("seed", range(3))
def test_the_chain_draws_each_state_as_often_as_enumeration_says(seed):
    weights, steps = random_weights(seed), 60_000
    exact = np.exp([[score(weights, y, z) for y in range(3)] for z in product((0, 1), repeat=3)])
    uniforms = np.random.default_rng(seed).random((2, steps))
    switched, scores = gibbs.walk(graph(weights), np.arange(3), np.zeros(3, bool), uniforms[0])
    states = np.bitwise_xor.accumulate(switched * (4 >> np.arange(steps) % 3))
    seen = np.zeros_like(exact)
    np.add.at(seen, (states, [gibbs.draw(row, u) for row, u in zip(scores[1:], uniforms[1], strict=True)]), 1)
    assert np.abs(seen / steps - exact / exact.sum()).max() < 0.01
    assert np.allclose(scores[1:], np.log(exact[states]), atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_a_long_chain_finds_each_relations_best_state(seed):
    weights = random_weights(seed)
    best, support = gibbs.best_states(graph(weights), np.arange(3), np.random.default_rng(0).random(3000))
    for relation in range(3):
        states = [z for z in product((False, True), repeat=3) if any(z) or relation == NA]
        expected = max(states, key=lambda z: score(weights, relation, z))
        assert tuple(support[:, relation]) == expected
        assert best[relation] == pytest.approx(score(weights, relation, expected), abs=1e-5)


def test_distant_supervision_ties_every_mention_to_the_relation():
    weights = random_weights(0)
    best, support = gibbs.best_states(graph(weights, gibbs.DISTANT), np.arange(3), np.full(9, 0.5))
    assert best == pytest.approx([score(weights, y, [y != NA] * 3) for y in range(3)], abs=1e-5)
    assert support.tolist() == [[True, False, True]] * 3


@pytest.mark.parametrize(
    ("supervision", "related", "by_active_count"),
    [
        ("distant", True, [1, 1, 1]),
        ("distant", False, [1, 1, 1]),
        ("joint", True, [1, 2, 3]),
        ("joint", False, [1, 0, -1]),
        ("at-least-once", True, [0, 2, 2]),
        ("at-least-once", False, [1, 0, -1]),
    ],
)
def test_truth(supervision, related, by_active_count):
    for active, value in enumerate(by_active_count):
        assert gibbs.truth(SUPERVISIONS.index(supervision), True, related, active) == value
        assert gibbs.truth(SUPERVISIONS.index(supervision), False, related, active) == value - 2


def one_step(weights, switch, relation, margin=0.0, supervision=gibbs.AT_LEAST_ONCE):
    """SampleRank's update for a step from (relation 0, all active) that visits the first mention."""
    update, uniforms = zeros(), np.array([[0.0 if switch else 1.0], [{0: 0.0, 2: 1 - 1e-9}[relation]]])
    return update, gibbs.sample_rank(graph(weights, supervision), np.arange(3), 0, uniforms, margin, update)


def test_a_tie_in_the_model_moves_the_weights_towards_the_better_state():
    update, _ = one_step(zeros(), switch=True, relation=2)
    assert update.bias.tolist() == [1, 0, -1]
    assert update.mention.tolist() == [1, 1, 1, 0, 0]
    assert update.relation.T.tolist() == [[1, 1, 1, 1, 1], [0] * 5, [-1, -1, 0, -1, -1]]


def test_a_tie_in_the_truth_moves_nothing():
    assert not any(part.any() for part in one_step(zeros(), switch=True, relation=0, margin=1.0)[0])
    update, _ = one_step(zeros(), switch=True, relation=0, supervision=gibbs.JOINT)  # here a mention counts
    assert update.mention.tolist() == [1, 1, 1, 0, 0]
    assert update.relation[:, 0].tolist() == [0, 0, 1, 0, 0]


def test_a_pair_in_the_right_order_moves_the_weights_only_inside_the_margin():
    weights = zeros()
    weights.bias[0] = 1.5
    assert not one_step(weights, switch=False, relation=2, margin=0.5)[0].bias.any()
    update, asked = one_step(weights, switch=False, relation=2, margin=1.0)
    assert (update.bias.tolist(), asked) == ([1, 0, -1], 2.0)


def test_a_step_of_descent_on_the_loss_is_sampleranks_update():
    model = FactorGraphModel.from_features(np.arange(5), ["a", "NA", "b"], sweeps=4, margin=0.0)
    features, counts = torch.tensor(np.concatenate(MENTIONS)), torch.tensor([3, 2, 3])
    torch.manual_seed(1)
    model(features, counts, bag_sizes=torch.tensor([3]), labels=torch.tensor([2])).loss.backward()
    torch.manual_seed(1)
    update = zeros()
    gibbs.sample_rank(graph(zeros()), np.arange(3), 2, torch.rand(2, 12, dtype=torch.float64).numpy(), 0.0, update)
    assert update.relation.any()
    for weights, expected in zip(model.parameters(), update, strict=True):
        assert np.array_equal(-weights.grad.squeeze(), expected)
