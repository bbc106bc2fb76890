"""hfre's metrics as `evaluate` modules. They are built directly, as `HeldOut()`, and never go online."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import evaluate
import numpy as np
from datasets import Features, List, Value

from hfre.errors import InputError
from hfre.metrics.held_out import held_out
from hfre.metrics.triples import triple_scores
from hfre.records import NA, Mention, Record, Triple, normalise


class HeldOut(evaluate.Metric):
    """Ranks every (pair, relation) score together: `auc`, `average_precision`, `max_f1`, `p_at_100` and more."""

    _INPUTS = """
    predictions: For each pair of entities, a score for each relation.
    references: For each pair, 1 or 0 for each relation; or the number of its one relation.
    na_column: The number of the relation NA, if it is among the columns. It is left out of the ranking.
    """

    def _info(self) -> evaluate.MetricInfo:
        number = Value("float64")  # any narrower type would round its input without a word
        features = [Features(predictions=List(number), references=form) for form in (number, List(number))]
        return evaluate.MetricInfo(
            description=self.__doc__, citation="", inputs_description=self._INPUTS, features=features
        )

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add several pairs."""
        if self.writer is None and not len(predictions):  # `evaluate` takes the types from the first pair
            raise InputError("Give at least one pair.")
        super().add_batch(predictions=predictions, references=references)

    def _compute(self, predictions: list, references: list, na_column: int | None = None) -> dict[str, float]:
        if len({len(row) for row in (*predictions, *references) if isinstance(row, list)}) != 1:
            raise InputError("Give in every row one value for each relation.")
        scores, labels = np.array(predictions, float), np.array(references, float)
        columns = np.arange(scores.shape[1])
        if np.isnan(scores).any():
            raise InputError(f"Prediction {np.isnan(scores).any(1).argmax()} holds NaN or None.")
        if not np.isin(labels, columns if labels.ndim == 1 else (0, 1)).all():
            raise InputError(f"A reference is a row of 0 and 1, or a relation's number from 0 to {columns[-1]}.")
        if na_column is not None and na_column not in columns:
            raise InputError(f"na_column is {na_column!r}, and the columns run from 0 to {columns[-1]}.")
        gold, real = labels[:, None] == columns if labels.ndim == 1 else labels == 1, columns != na_column
        if not gold[:, real].any():
            raise InputError("The references hold no fact, so precision and recall are undefined.")
        return held_out(scores[:, real], gold[:, real])


class TripleF1(evaluate.Metric):
    """Micro F1 of exact triples, with precision, recall, `entity_f1` and `relation_f1`."""

    _INPUTS = """
    predictions, references: For each text, its record or its list of triples. A triple is an `hfre.Triple`, a dict
        with `head`, `relation` and `tail`, or a tuple of the three. Mentions are compared by their offsets if every
        one has them, and else by their normalised text.
    """

    def _info(self) -> evaluate.MetricInfo:
        triples = List(List(Value("string")))
        features = Features(predictions=triples, references=triples)
        return evaluate.MetricInfo(
            description=self.__doc__, citation="", inputs_description=self._INPUTS, features=features
        )

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add the triples of several texts."""
        super().add_batch(predictions=list(map(_rows, predictions)), references=list(map(_rows, references)))

    def add(self, *, prediction: Any = None, reference: Any = None, **plural: Any) -> None:
        """Add the triples of one text. `evaluate.combine` names the two in the plural."""
        given = {"predictions": prediction, "references": reference} | plural
        self.add_batch(**{name: [triples] for name, triples in given.items()})

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        numbered = [{row[4].isdecimal() for rows in side for row in rows} for side in (predictions, references)]
        if numbered in ([{True}, {False}], [{False}, {True}]):
            raise InputError("One side's relations are numbers, and the other's names. Read both with read_records.")
        located = all(row[1] and row[3] for rows in (*predictions, *references) for row in rows)
        head, tail = (1, 3) if located else (0, 2)
        sides = (
            [{(row[head], row[4], row[tail]) for row in rows} for rows in side] for side in (predictions, references)
        )
        return triple_scores(next(sides), next(sides))


def _rows(triples: Any) -> list[list[str]]:
    """Each triple as the head's text and offsets, the tail's text and offsets, and the relation."""
    if isinstance(triples, Record):
        triples = triples.triples
    elif isinstance(triples, Mapping) and "text" in triples:
        if not {"triples", "head"} & triples.keys() and (others := triples.keys() - Record.__slots__):
            raise InputError(
                f"A text has {min(others)!r}, but no `triples` or `head`. Read it with hfre.data.read_records first."
            )
        is_row = "triples" not in triples and triples.get("head") is not None
        triples = [triples] if is_row else triples.get("triples")
    parts = map(_parts, () if triples is None else triples)
    return [[*_mention(head), *_mention(tail), str(relation)] for head, relation, tail in parts if relation != NA]


def _parts(triple: Any) -> tuple[Any, Any, Any]:
    match triple:
        case (
            Triple(head=head, relation=relation, tail=tail)
            | {"head": head, "relation": relation, "tail": tail}
            | [head, relation, tail]
        ):
            return head, relation, tail
    raise InputError(f"{triple!r} is not a triple. Give a list of (head, relation, tail) for each text.")


def _mention(mention: Any) -> tuple[str, str]:
    match mention:
        case Mention(text=text, start=start, end=end) | {
            "text": text,
            "start": Integral() as start,
            "end": Integral() as end,
        }:
            return normalise(text), f"{start}:{end}"
        case str(text) | {"text": str(text)}:
            return normalise(text), ""
    raise InputError(f"{mention!r} is not a mention. Give its text, or a dict with `text`, `start` and `end`.")
