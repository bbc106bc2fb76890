"""What an audit returns."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from hfre.data.bags.table import labelled_pairs
from hfre.data.spans.passages import Passages, is_document, moved
from hfre.records import NA, Record, Triple


class Audit(list[Record]):
    """The audited records, in the order of the input."""

    def per_relation(self) -> dict[str, dict[str, Any]]:
        """For each relation, the noisiest first: its labels, how many are flagged, and the commonest suggestion."""
        by_relation = defaultdict(list)
        for triple in chain.from_iterable(map(_scored, self)):
            by_relation[triple.relation].append(triple)
        rows: dict[str, dict[str, Any]] = {}
        for relation, triples in by_relation.items():
            suggested = Counter(triple.suggested for triple in triples if triple.noisy)
            rows[relation] = {
                "labels": len(triples),
                "noisy": suggested.total(),
                "share": suggested.total() / len(triples),
                "suggested": max(suggested, key=suggested.__getitem__, default=None),
            }
        return dict(sorted(rows.items(), key=lambda row: -row[1]["share"]))

    def worst_first(self) -> list[Record]:
        """A record for each scored triple, the least probable first. Of a document, it has the triple's sentence."""
        rows = (row for record in self for row in _rows(record, _scored(record)))
        return sorted(rows, key=lambda row: (row.triples or [])[0].score or 0.0)

    def for_review(self) -> list[Record]:
        """`worst_first`, then the labels with no score, so that the corrected rows are the whole training data.

        Those are the triples of unknown relations, and the negatives that a complete record implies.
        """
        return self.worst_first() + [row for record in self for row in _rows(record, _unscored(record))]

    def cleaned(self, relabel: bool = False) -> list[Record]:
        """Training data without the noisy triples. With `relabel`, each takes its suggested relation instead."""
        records = []
        for record in self:
            kept = {}
            for triple in record.triples or ():
                if relabel or not triple.noisy:
                    relation = triple.suggested or triple.relation
                    kept[triple.head.span, relation, triple.tail.span] = Triple(triple.head, relation, triple.tail)
            triples, complete = list(kept.values()), record.complete
            if complete and not relabel and any(triple.noisy for triple in record.triples or ()):
                # Left complete, the record would turn a dropped triple into a negative.
                triples += [Triple(head, NA, tail) for place, head, _, tail in labelled_pairs(record) if place < 0]
                complete = False
            if not record.triples:
                records.append(record)
            elif triples:
                records.append(replace(record, triples=triples, complete=complete))
        return records


def _scored(record: Record) -> list[Triple]:
    return [triple for triple in record.triples or () if triple.score is not None]


def _unscored(record: Record) -> list[Triple]:
    return [
        Triple(head, relation, tail)
        for place, head, relation, tail in labelled_pairs(record)
        if place < 0 or (record.triples or [])[place].score is None
    ]


def _rows(record: Record, triples: list[Triple]) -> Iterator[Record]:
    passages = Passages(record.text) if triples and is_document(record) else None
    for triple in triples:
        if passages is None:
            yield replace(record, triples=[triple], complete=False)
        else:
            start, end = passages.around(triple.head, triple.tail)
            yield Record(
                record.text[start:end], [moved(triple, -start)], record.id, source=record.source, meta=record.meta
            )
