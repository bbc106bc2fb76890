"""Micro-averaged scores of predicted triples against gold ones."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

Key = tuple[Hashable, Hashable, Hashable]
"""A triple as (head, relation, tail). A role that was not found is None."""


def _entities(triples: Collection[Key]) -> set[Hashable]:
    roles = {("head", head) for head, _, _ in triples} | {("tail", tail) for _, _, tail in triples}
    return {(role, entity) for role, entity in roles if entity is not None}


def _counts(predicted: Sequence[set], gold: Sequence[set]) -> np.ndarray:
    """[texts, 3]: right, predicted and gold."""
    rows = [(len(found & true), len(found), len(true)) for found, true in zip(predicted, gold, strict=True)]
    return np.array(rows, dtype=float).reshape(-1, 3)


def _f1(counts: np.ndarray) -> float:
    right, predicted, gold = counts.sum(0)
    return float(2 * right / max(predicted + gold, 1))


def triple_scores(
    predicted: Sequence[Collection[Key]], gold: Sequence[Collection[Key]], groups: Sequence[int] | None = None
) -> dict[str, float]:
    """Pooled scores of each text's predicted triples. A triple is right when all three parts are exact.

    `triple_f1_margin` is half of a 95% interval. It takes the texts to be independent, or else their `groups`,
    such as episodes.
    """
    whole = [{triple for triple in triples if None not in triple} for triples in predicted]
    triples = _counts(whole, [set(triples) for triples in gold])
    right, found, true = triples.sum(0)
    entities = _counts(*([_entities(triples) for triples in side] for side in (predicted, gold)))
    relations = _counts(*([{relation for _, relation, _ in triples} for triples in side] for side in (predicted, gold)))
    # F1 is a ratio of two sums, so its variance follows from each group's residual.
    residuals = 2 * triples[:, 0] - _f1(triples) * triples[:, 1:].sum(1)
    residuals = residuals if groups is None else np.bincount(groups, residuals)
    return {
        "triple_f1": _f1(triples),
        "triple_f1_margin": float(1.96 * np.linalg.norm(residuals) / max(found + true, 1)),
        "triple_precision": float(right / max(found, 1)),
        "triple_recall": float(right / max(true, 1)),
        "entity_f1": _f1(entities),
        "relation_f1": _f1(relations),
    }


def threshold_curve(scores: Sequence[float], right: Sequence[bool], gold: int) -> dict[str, np.ndarray]:
    """`precision`, `recall` and `f1` when each distinct score, highest first, is the `threshold`."""
    order = np.argsort(-np.asarray(scores), kind="stable")
    ranked, hits = np.asarray(scores)[order], np.cumsum(np.asarray(right)[order])
    last = np.flatnonzero(np.diff(ranked, append=-np.inf))
    hits, emitted = hits[last], last + 1
    return {
        "threshold": ranked[last],
        "precision": hits / emitted,
        "recall": hits / max(gold, 1),
        "f1": 2 * hits / (emitted + gold),
    }
