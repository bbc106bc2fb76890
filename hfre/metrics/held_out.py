"""Held-out evaluation: all (pair, relation) scores ranked together against the known facts.

Every function takes `scores` and boolean `gold`, both [pairs, relations] and without NA. A score of -inf is a
prediction that the model cannot make: it is never ranked, and its fact still counts towards recall.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

TOP = (100, 200, 300)
RECALLS = (10, 20, 30)


@dataclass
class Ranking:
    """Where the facts stand among all predictions. Only they add area to the curve, so only they are kept."""

    ascending: np.ndarray
    """Every ranked score."""
    found: np.ndarray
    """The scores of the ranked facts, best first."""
    ranks: np.ndarray
    """Their ranks, from 1. Facts are spread evenly through a tie, so that the order of the input never matters."""
    facts: int

    @classmethod
    def of(cls, scores: np.ndarray, gold: np.ndarray) -> Self:
        ascending, found = (np.sort(values[values > -np.inf]) for values in (scores.ravel(), scores[gold]))
        above, tied = _above_and_tied(ascending, found[::-1])
        facts_above, facts_tied = _above_and_tied(found, found[::-1])
        ranks = above + np.ceil((np.arange(len(found)) - facts_above + 0.5) * tied / facts_tied).astype(int)
        return cls(ascending, found[::-1], ranks, int(gold.sum()))

    @property
    def hits(self) -> np.ndarray:
        return np.arange(1, len(self.ranks) + 1)

    @property
    def precision(self) -> np.ndarray:
        return self.hits / self.ranks

    @property
    def recall(self) -> np.ndarray:
        return self.hits / self.facts

    @property
    def auc(self) -> float:
        """The trapezoid area. The curve starts at the first prediction, so a fact in first place adds nothing."""
        before = (self.hits - 1) / np.maximum(self.ranks - 1, 1)
        return float(((before + self.precision) / 2)[self.ranks > 1].sum() / self.facts)

    @property
    def average_precision(self) -> float:
        return float(self.precision.sum() / self.facts)

    def counts(self, thresholds: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """How many predictions are right, and how many are made, from each threshold up."""
        right = len(self.found) - np.searchsorted(self.found[::-1], thresholds)
        return np.asarray(right), np.asarray(len(self.ascending) - np.searchsorted(self.ascending, thresholds))

    def f1(self, thresholds: np.ndarray | float) -> np.ndarray:
        right, made = self.counts(thresholds)
        return 2 * right / np.maximum(made + self.facts, 1)

    def best_threshold(self) -> float:
        """Halfway between the last score that the best F1 takes and the next one down."""
        last = float(self.found[self.f1(self.found).argmax()])
        place = np.searchsorted(self.ascending, last)
        return (last + (float(self.ascending[place - 1]) if place else min(last, 0.0))) / 2


def _above_and_tied(ascending: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    left, right = np.searchsorted(ascending, values, "left"), np.searchsorted(ascending, values, "right")
    return len(ascending) - right, right - left


def held_out(scores: np.ndarray, gold: np.ndarray) -> dict[str, float]:
    """The ranking's metrics. One that is undefined, such as P@100 of 50 predictions, is left out.

    Macro F1 is the mean over the relations that have a fact, at the best single threshold.
    """
    ranking = Ranking.of(scores, gold)
    if not ranking.facts:
        return {}
    relations = [Ranking.of(scores[:, column], gold[:, column]) for column in np.flatnonzero(gold.any(0))]
    macro = sum(relation.f1(ranking.found) for relation in relations) / len(relations)
    metrics = {
        "auc": ranking.auc,
        "average_precision": ranking.average_precision,
        "max_f1": float(ranking.f1(ranking.found).max(initial=0)),
        "max_macro_f1": float(np.max(macro, initial=0)),
    }
    for count in TOP:
        if count <= len(ranking.ascending):
            metrics[f"p_at_{count}"] = float((ranking.ranks <= count).sum() / count)
    for percent in RECALLS:
        reached = ranking.precision[100 * ranking.hits >= percent * ranking.facts]
        if len(reached):
            metrics[f"p_at_recall_{percent}"] = float(reached[0])
    return metrics


def at_threshold(scores: np.ndarray, gold: np.ndarray, threshold: float) -> dict[str, float]:
    """Micro precision, recall and F1 of the predictions from `threshold` up. An empty ratio is 0."""
    made = scores >= threshold
    right, predicted, facts = int((made & gold).sum()), int(made.sum()), int(gold.sum())
    return {
        "precision": right / max(predicted, 1),
        "recall": right / max(facts, 1),
        "f1": 2 * right / max(predicted + facts, 1),
    }
