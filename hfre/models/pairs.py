"""What bag models and factor graphs share: they score the relations of a pair of entities that is given to them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import hfre.data
from hfre.data.bags.table import Instance
from hfre.data.episodes.pool import Example
from hfre.data.formats.table import COLUMNS, TEXT_COLUMNS, mention_in
from hfre.data.io.rows import memory_rows
from hfre.data.spans.mentions import shown
from hfre.errors import InputError
from hfre.models.base import HfreConfig, HfreModel
from hfre.nn.devices import Precision
from hfre.records import NA, Record, Triple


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


def as_instances(examples: Iterable[Example]) -> list[Instance]:
    return [Instance.of(record, triple.head, triple.tail) for record, triple in examples]


def read_pairs(sentences: Any) -> list[Example]:
    """One or several sentences, or a `pathlib.Path` to a file of them. No bad row is skipped.

    Each is an `Instance`, a record with one pair, or a dict with `text`, `head` and `tail`.
    """
    if isinstance(sentences, os.PathLike):
        records = hfre.data.read_documents(sentences, strict=True)
    else:
        rows = memory_rows([sentences] if isinstance(sentences, str | dict | Record | Instance) else sentences)
        records = hfre.data.read_records([_as_record(sentence) for _, sentence in rows], format="records", strict=True)
    examples = []
    for number, record in enumerate(records, 1):
        pairs = {(triple.head, triple.tail) for triple in record.triples or ()}
        if record.triples is None and len(record.entities) == 2:  # as a table without relations is read
            pairs = {(record.entities[0], record.entities[1])}
        if len(pairs) != 1:
            raise InputError(f"Sentence {number} names {len(pairs)} pairs. Give it one `head` and one `tail`.")
        head, tail = pairs.pop()
        examples.append(Example(record, Triple(head, NA, tail)))
    return examples


def _as_record(sentence: Any) -> Any:
    if isinstance(sentence, Instance):
        sentence = sentence._asdict() | {"head": None, "tail": None}
    if not isinstance(sentence, Mapping | Record):  # `read_records` would take a string for a path
        raise InputError(f"{shown(sentence)} names no pair. Give a dict with `text`, `head` and `tail`.")
    if not isinstance(sentence, dict) or not {"head", "tail"} <= sentence.keys():
        return sentence
    triple = {"head": mention_in(sentence, "head"), "relation": NA, "tail": mention_in(sentence, "tail")}
    others = {key: value for key, value in sentence.items() if key in TEXT_COLUMNS or key not in (*COLUMNS, "entities")}
    return others | {"text": sentence.get("text"), "triples": [triple]}
