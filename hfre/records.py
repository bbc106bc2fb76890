"""The one record that every reader yields, `extract` writes and training reads."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

NA = "NA"
"""The relation that denies the task's relations for an ordered pair."""
Span = tuple[int, int]


def normalise(name: str) -> str:
    """The form under which two spellings of a name count as one entity."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


def as_names(names: Iterable[str]) -> list[str]:
    """One string is one name, and not its letters."""
    return [names] if isinstance(names, str) else list(names)


def without_none(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(slots=True, unsafe_hash=True)
class Mention:
    """A span of a record's text: `record.text[start:end] == text`."""

    text: str
    start: int
    end: int
    id: str | None = None
    type: str | None = None

    @property
    def entity(self) -> str:
        """What identifies the entity across records: its id, or else its normalised text."""
        return self.id or normalise(self.text)

    @property
    def span(self) -> Span:
        return self.start, self.end

    def to_dict(self) -> dict[str, Any]:
        return without_none(text=self.text, start=self.start, end=self.end, id=self.id, type=self.type)


@dataclass(slots=True)
class Triple:
    """A directed relation between two mentions. Only `audit` sets `noisy` and `suggested`."""

    head: Mention
    relation: str
    tail: Mention
    score: float | None = None
    noisy: bool | None = None
    suggested: str | None = None

    @property
    def key(self) -> tuple[Span, str, Span]:
        """What makes it the same triple within one text."""
        return self.head.span, self.relation, self.tail.span

    def reversed(self) -> "Triple":
        return replace(self, head=self.tail, tail=self.head)

    def to_dict(self) -> dict[str, Any]:
        fields = without_none(
            head=self.head.to_dict(), relation=self.relation, tail=self.tail.to_dict(), score=self.score
        )
        if self.noisy is not None:
            fields |= {"noisy": self.noisy, "suggested": self.suggested}
        return fields


@dataclass(slots=True)
class Record:
    """A text and its triples.

    `triples` is None for unlabelled text. Labels are partial unless `complete`, which makes every unlisted
    pair a negative. `entities` lists mentions that need not be in a triple. `meta` passes through untouched.
    """

    text: str
    triples: list[Triple] | None = None
    id: str | None = None
    entities: list[Mention] = field(default_factory=list)
    complete: bool = False
    source: str | None = None
    meta: Any = None

    @property
    def mentions(self) -> list[Mention]:
        """Every distinct span among `entities` and the triples, in text order."""
        in_triples = [mention for triple in self.triples or () for mention in (triple.head, triple.tail)]
        by_span = {mention.span: mention for mention in (*in_triples, *self.entities)}
        return [by_span[span] for span in sorted(by_span)]

    @property
    def is_negative(self) -> bool:
        """Whether the record says that its text holds none of the task's relations."""
        if self.triples is None:
            return False
        return all(triple.relation == NA for triple in self.triples) and (self.complete or bool(self.triples))

    def to_dict(self) -> dict[str, Any]:
        labelled = self.triples is not None
        return without_none(
            id=self.id,
            text=self.text,
            triples=[triple.to_dict() for triple in self.triples or ()] if labelled else None,
            complete=self.complete if labelled else None,
            entities=[mention.to_dict() for mention in self.entities] or None,
            source=self.source,
            meta=self.meta,
        )

    def _repr_html_(self) -> str:
        return Records([self])._repr_html_()


class Records(list[Record]):
    """A list of records, which a notebook shows with their triples highlighted."""

    def _repr_html_(self) -> str:
        from hfre.highlight import records_html

        return records_html(self)
