"""Block Gibbs sampling and SampleRank, compiled: a chain is a long series of small steps, each after the last.

A bag's state is a relation Y and, for each mention, whether it is active (Z). Its score is Y's bias, plus the mention
weights of every active mention's features, plus Y's own weights of the features that any active mention has.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

DISTANT, JOINT, AT_LEAST_ONCE = range(3)


class Weights(NamedTuple):
    bias: np.ndarray  # [relations]
    mention: np.ndarray  # [features]
    relation: np.ndarray  # [features, relations]


class Graph(NamedTuple):
    """A batch of bags. Mention `i` has the distinct features `features[starts[i]:starts[i + 1]]`."""

    weights: Weights
    features: np.ndarray
    starts: np.ndarray
    na: int
    supervision: int
    holders: np.ndarray  # [features]: how many active mentions have each. All zero between calls.


@njit(cache=True)
def _change(graph: Graph, mention: int, sign: int) -> np.ndarray:
    """What switching a mention on (+1) or off (-1) would add to the score under each relation: [relations]."""
    _, mention_weights, relation_weights = graph.weights
    change, shared = np.zeros(relation_weights.shape[1]), 0.0
    for feature in graph.features[graph.starts[mention] : graph.starts[mention + 1]]:
        shared += mention_weights[feature]
        if graph.holders[feature] == (sign < 0):  # the OR changes only with its first holder, or its last
            for relation in range(len(change)):
                change[relation] += relation_weights[feature, relation]
    for relation in range(len(change)):
        change[relation] = sign * (change[relation] + shared)
    return change


@njit(cache=True)
def _switch(graph: Graph, mention: int, sign: int) -> None:
    for feature in graph.features[graph.starts[mention] : graph.starts[mention + 1]]:
        graph.holders[feature] += sign


@njit(cache=True)
def _log_sum(scores: np.ndarray) -> float:
    top = scores.max()
    return top + np.log(np.exp(scores - top).sum())


@njit(cache=True)
def draw(scores: np.ndarray, uniform: float) -> int:
    cumulative = np.exp(scores - scores.max()).cumsum()
    return (cumulative[:-1] <= uniform * cumulative[-1]).sum()


@njit(cache=True)
def walk(graph: Graph, bag: np.ndarray, start: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Visit the mentions of `bag` in turn from the state `start`, one for each of `uniforms` [steps].

    A step draws Z_i with Y summed out. A draw of Y from the step's scores completes the block (Y, Z_i); no later step
    depends on it. Returns whether each step switched its mention [steps], and the score of each relation before the
    first step and after each [steps + 1, relations].
    """
    active, switched = start.copy(), np.zeros(len(uniforms), np.bool_)
    scores = np.empty((len(uniforms) + 1, len(graph.weights.bias)))
    current = graph.weights.bias.astype(np.float64)
    for mention in bag[active]:
        current += _change(graph, mention, 1)
        _switch(graph, mention, 1)
    if graph.supervision == DISTANT:  # every Z follows Y
        current[graph.na] = graph.weights.bias[graph.na]
    for step in range(len(scores)):
        if step and graph.supervision != DISTANT:
            i = (step - 1) % len(bag)
            sign = -1 if active[i] else 1
            other = current + _change(graph, bag[i], sign)
            if uniforms[step - 1] < 1 / (1 + np.exp(_log_sum(current) - _log_sum(other))):
                _switch(graph, bag[i], sign)
                current, active[i], switched[step - 1] = other, not active[i], True
        for relation in range(len(current)):
            scores[step, relation] = current[relation]
    for mention in bag[active]:
        _switch(graph, mention, -1)
    return switched, scores


@njit(cache=True)
def truth(supervision: int, right: bool, related: bool, active: int) -> int:
    """How good a state is: `right` is whether Y is the label, and `related` whether the label is other than NA."""
    if supervision == DISTANT:
        mentions = 0
    elif not related:
        mentions = -active
    elif supervision == JOINT:
        mentions = active
    else:
        mentions = 1 if active else -1
    return (1 if right else -1) + mentions


@njit(cache=True)
def _add_state(graph: Graph, total: Weights, mentions: np.ndarray, relation: int, sign: int) -> None:
    """Add to `total` the features of the state in which `mentions` are active, times `sign`."""
    total.bias[relation] += sign
    if graph.supervision == DISTANT and relation == graph.na:
        return
    for mention in mentions:
        for feature in graph.features[graph.starts[mention] : graph.starts[mention + 1]]:
            total.mention[feature] += sign
            total.relation[feature, relation] += sign * (graph.holders[feature] == 0)
        _switch(graph, mention, 1)
    for mention in mentions:
        _switch(graph, mention, -1)


@njit(cache=True)
def sample_rank(
    graph: Graph, bag: np.ndarray, label: int, uniforms: np.ndarray, margin: float, update: Weights
) -> float:
    """Walk from the labelled state, and add to `update` the feature difference of each misranked pair of neighbours.

    `uniforms` is [2, steps]. A pair is misranked unless the better state leads by more than `margin` for each point of
    truth. Returns the sum of the margins asked of those pairs.
    """
    related, relation, asked = label != graph.na, label, 0.0
    active = np.full(len(bag), related or graph.supervision == DISTANT)
    switched, scores = walk(graph, bag, active, uniforms[0])
    for step in range(len(switched)):
        before, previous = bag[active], relation
        active[step % len(bag)] ^= switched[step]
        after, relation = bag[active], draw(scores[step + 1], uniforms[1, step])
        gain = truth(graph.supervision, relation == label, related, len(after))
        gain -= truth(graph.supervision, previous == label, related, len(before))
        sign = 1 if gain > 0 else -1
        if gain and sign * (scores[step + 1, relation] - scores[step, previous]) <= margin * abs(gain):
            _add_state(graph, update, after, relation, sign)
            _add_state(graph, update, before, previous, -sign)
            asked += margin * abs(gain)
    return asked


@njit(cache=True)
def best_states(graph: Graph, bag: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each relation's best state among those that a chain visits and those with one mention active.

    Returns the states' scores [relations] and their active mentions [mentions, relations]. A relation needs an active
    mention, and NA does not.
    """
    bias, size = graph.weights.bias, len(bag)
    active = np.ones(size, np.bool_)
    switched, scores = walk(graph, bag, active, uniforms)
    best, best_step, count = scores[0].copy(), np.zeros(len(bias), np.int64), size
    for step in np.flatnonzero(switched):
        active[step % size] ^= True
        count += 1 if active[step % size] else -1
        for relation in range(len(bias)):
            if count and scores[step + 1, relation] > best[relation]:
                best[relation], best_step[relation] = scores[step + 1, relation], step + 1
    support = np.ones((size, len(bias)), np.bool_)
    for relation in range(len(bias)):
        for step in np.flatnonzero(switched[: best_step[relation]]):
            support[step % size, relation] ^= True

    if graph.supervision != DISTANT:
        for i in range(size):
            alone = _change(graph, bag[i], 1)
            for relation in range(len(bias)):
                if bias[relation] + alone[relation] > best[relation]:
                    best[relation] = bias[relation] + alone[relation]
                    support[:, relation] = False
                    support[i, relation] = True
    if bias[graph.na] >= best[graph.na]:
        best[graph.na], support[:, graph.na] = bias[graph.na], False
    return best, support


@njit(cache=True)
def infer(
    graph: Graph, order: np.ndarray, sizes: np.ndarray, sweeps: int, uniforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`best_states` for bags that take `sizes` mentions each from `order`. Every chain reads `uniforms` afresh."""
    scores = np.empty((len(sizes), len(graph.weights.bias)))
    support = np.empty((len(order), scores.shape[1]), np.bool_)
    start = 0
    for index, size in enumerate(sizes):
        bag = order[start : start + size]
        best, active = best_states(graph, bag, uniforms[: sweeps * size if size > 1 else 0])
        for relation in range(len(best)):
            scores[index, relation] = best[relation]
            for i in range(size):
                support[bag[i], relation] = active[i, relation]
        start += size
    return scores, support


@njit(cache=True)
def rank(
    graph: Graph, sizes: np.ndarray, labels: np.ndarray, uniforms: np.ndarray, margin: float, update: Weights
) -> float:
    """`sample_rank` for consecutive bags. `uniforms` is [2, sweeps * mentions]."""
    sweeps, start, asked = uniforms.shape[1] // sizes.sum(), 0, 0.0
    for index, size in enumerate(sizes):
        own = uniforms[:, sweeps * start : sweeps * (start + size)].copy()
        asked += sample_rank(graph, np.arange(start, start + size), labels[index], own, margin, update)
        start += size
    return asked
