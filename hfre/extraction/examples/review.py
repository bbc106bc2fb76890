"""What a set of examples says about itself, when each sentence is extracted from with the others alone."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from hfre.data.episodes.pool import Example
from hfre.errors import InputError
from hfre.extraction.examples.example_set import ExampleSet
from hfre.extraction.examples.finder import ExampleFinder
from hfre.metrics.triples import threshold_curve, triple_scores
from hfre.models.fewshot.decoding import LOWEST_THRESHOLD
from hfre.records import NA, Record, Triple

_FEWEST = 10
_SUSPICION = 3  # another reading must score this many times higher than the label


@dataclass
class Suspect:
    """An example whose pair reads better as `suggested`: another relation, or the same one the other way round."""

    text: str
    triple: Triple
    suggested: Triple


@dataclass
class Review:
    """Leave-one-out estimates. The examples all hold a relation, so precision is lower on text that mostly does not."""

    precision: float
    recall: float
    f1: float
    examples: int
    suspects: list[Suspect]
    curve: dict[str, np.ndarray]
    """`precision`, `recall` and `f1` at every `threshold`."""
    threshold: float
    """Where the three scores above were taken."""

    def threshold_for(self, precision: float) -> float:
        """The nearest threshold at which the examples reach `precision` with the most recall."""
        reached = self.curve["precision"] >= precision
        if not reached.any():
            raise InputError(
                f"No threshold gives a precision of {precision} on these examples; the best is "
                f"{self.curve['precision'].max(initial=0):.2f}. Ask for less, or add and correct examples."
            )
        # Any threshold between two neighbouring scores gives the examples the same result.
        scores = self.curve["threshold"]
        highest = scores[reached].min()
        lowest = np.floor(1e4 * scores[scores < highest].max(initial=-1) + 1) / 1e4  # still above when printed
        return float(min(max(self.threshold, lowest), highest))


def keys(triples: list[Triple] | None) -> set[tuple]:
    return {triple.key for triple in triples or () if triple.relation != NA}


def leave_one_out(examples: ExampleSet, threshold: float) -> Review:
    # Negatives were learnt from these very sentences, and would flatter the estimate.
    finder = ExampleFinder(examples, negatives=examples.vectors[:0])
    gold, found, suspects = list[set](), list[list[Triple]](), list[Suspect]()
    for sentence in examples.sentences:
        support = examples.support_without(sentence.text)
        known = set(compress(examples.relations, support.counts.flatten().tolist()))
        triples = [triple for triple in sentence.triples or () if triple.relation != NA]
        if any(triple.relation not in known for triple in triples):
            continue  # a relation's only example cannot be judged
        gold.append(keys(triples))
        found += finder.find([Record(sentence.text)], min(threshold, LOWEST_THRESHOLD), None, support)
        for triple in triples:
            readings = [triple, triple.reversed()]
            scores = finder.classify([Example(sentence, reading) for reading in readings], support)
            side, relation = divmod(int(scores.argmax()), scores.shape[1])
            own = replace(triple, score=float(scores[0, examples.relations.index(triple.relation)]))
            best = replace(readings[side], relation=examples.relations[relation], score=float(scores.max()))
            if scores.max() >= max(threshold, _SUSPICION * (own.score or 0)) and not keys([best]) <= gold[-1]:
                suspects.append(Suspect(sentence.text, own, best))

    if (count := sum(map(len, gold))) < _FEWEST:
        raise InputError(f"A review needs {_FEWEST} examples of relations that have two or more; there are {count}.")
    judged = [(t.score or 0, keys([t]) <= true) for triples, true in zip(found, gold, strict=True) for t in triples]
    emitted = [keys([triple for triple in triples if (triple.score or 0) >= threshold]) for triples in found]
    total = triple_scores(emitted, gold)
    return Review(
        total["triple_precision"],
        total["triple_recall"],
        total["triple_f1"],
        count,
        sorted(suspects, key=lambda suspect: (suspect.triple.score or 0) - (suspect.suggested.score or 0)),
        threshold_curve([score for score, _ in judged], [right for _, right in judged], count),
        threshold,
    )
