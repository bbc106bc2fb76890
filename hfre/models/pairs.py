"""What bag models and factor graphs share: they score the relations of a pair of entities that is given to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hfre.data.bags.table import Instance
from hfre.data.given_pairs import as_instances, read_pairs
from hfre.errors import InputError
from hfre.models.base import HfreConfig, HfreModel
from hfre.nn.devices import Precision
from hfre.records import NA


@dataclass
class Evidence:
    """A sentence that supports a relation. `index` is its place in the input, and `score` is its own."""

    index: int
    text: str
    score: float


@dataclass
class Prediction:
    scores: dict[str, float]
    """Every relation, NA too, best first."""
    evidence: dict[str, list[Evidence]]
    """For each relation that reaches the threshold: the sentences that support it, best first, and at least one."""


class PairConfig(HfreConfig):
    """Extraction drops a triple of `affirmative_relations` that its sentence plainly denies. Training lists them."""

    affirmative_relations: list[str] | None = None


class PairModel(HfreModel):
    @property
    def relations(self) -> list[str]:
        """The columns of `score`."""
        return [self.config.id2label[index] for index in range(len(self.config.id2label))]

    def score(
        self, instances: Sequence[Instance], sizes: np.ndarray | None = None, precision: Precision = "auto"
    ) -> np.ndarray:
        """Scores from 0 to 1, [bags, relations], computed by this process alone.

        `sizes` cuts `instances` into bags. Without it each is a bag of its own, which gives a sentence's own scores.
        """
        raise NotImplementedError

    def supporting(self, instances: Sequence[Instance], own: np.ndarray, threshold: float) -> np.ndarray:
        """Which sentences of one bag support each relation, [sentences, relations], given their `own` scores."""
        return own >= threshold

    def predict(self, sentences: Any, threshold: float | None = None, precision: Precision = "auto") -> Prediction:
        """Score one pair from one sentence, or from a list of them: `{"text": ..., "head": ..., "tail": ...}`."""
        instances = as_instances(read_pairs(sentences))
        if not instances:
            raise InputError('There is no sentence to score. Give {"text": ..., "head": ..., "tail": ...}.')
        threshold = self.config.threshold if threshold is None else threshold
        own = self.score(instances, precision=precision)
        distinct = list({instance[:5]: instance for instance in instances}.values())
        scores = (own if len(distinct) == 1 else self.score(distinct, np.array([len(distinct)]), precision))[0]

        prediction, relations = Prediction({}, {}), self.relations
        supporting = self.supporting(instances, own, threshold)
        for column in np.argsort(-scores, kind="stable"):
            relation = relations[column]
            prediction.scores[relation] = float(scores[column])
            if relation != NA and scores[column] >= threshold:
                ranked = np.argsort(-own[:, column], kind="stable")
                best = ranked[supporting[ranked, column]].tolist() or [int(ranked[0])]
                prediction.evidence[relation] = [Evidence(i, instances[i].text, float(own[i, column])) for i in best]
        return prediction
