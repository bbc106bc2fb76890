"""What an audit returns."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hfre.data.bags.table import labelled_pairs
from hfre.records import NA, Record, Triple


class Audit(list[Record]):
    """The audited records, in the order of the input."""

    def per_relation(self) -> dict[str, dict[str, Any]]:
        """For each relation, the noisiest first: its labels, how many are flagged, and the commonest suggestion."""
        by_relation = defaultdict(list)
        for _, triple in self._scored():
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
        """A record for each scored triple, the least probable first."""
        ranked = sorted(self._scored(), key=lambda found: found[1].score or 0.0)
        return [replace(record, triples=[triple], complete=False) for record, triple in ranked]

    def for_review(self) -> list[Record]:
        """`worst_first`, then the labels with no score, so that the corrected rows are the whole training data.

        Those are the triples of unknown relations, and the negatives that a complete record implies.
        """
        return self.worst_first() + [
            replace(record, triples=[Triple(head, relation, tail)], complete=False)
            for record in self
            for place, head, relation, tail in labelled_pairs(record)
            if place < 0 or (record.triples or [])[place].score is None
        ]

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

    def _scored(self) -> Iterator[tuple[Record, Triple]]:
        return ((record, triple) for record in self for triple in record.triples or () if triple.score is not None)
