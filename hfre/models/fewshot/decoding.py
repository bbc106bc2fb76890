"""Choosing among candidates that are rival readings of the same words."""

from collections.abc import Collection, Iterable

from hfre.models.fewshot.inference import Found
from hfre.records import Span

LOWEST_THRESHOLD = 0.05
"""Where the search for a good threshold starts."""

Agreement = tuple[int, int, bool]
"""Two relations that may hold for one pair at once, and whether the second runs the other way."""


def _overlap(one: Span | None, other: Span | None) -> bool:
    return one is not None and other is not None and one[0] < other[1] and other[0] < one[1]


def resolve(found: Iterable[Found], threshold: float, agreements: Collection[Agreement] = ()) -> list[Found]:
    """Whole triples that score `threshold` or more, best first.

    Of candidates that only differ in their boundaries or direction, the best stays. Another relation for the same
    pair keeps only half the chance that the better one is wrong, unless the two are known to agree.
    """
    kept: list[Found] = []
    nearby: dict[int, list[Found]] = {}
    for candidate in sorted(found, key=lambda candidate: -candidate.score):
        if candidate.head is None or candidate.tail is None:
            continue
        score = candidate.score
        for better in {other for block in _blocks(candidate.head) for other in nearby.get(block, ())}:
            score *= _share_left(better, candidate, agreements)
        if score >= threshold and score > 0:
            kept.append(candidate._replace(score=score))
            for block in (*_blocks(candidate.head), *_blocks(candidate.tail)):
                nearby.setdefault(block, []).append(kept[-1])
    return sorted(kept, key=lambda candidate: -candidate.score)


def _blocks(span: Span) -> range:
    """The stretches of text that a span touches. Looking for rivals only there keeps long texts linear."""
    return range(span[0] // 64, span[1] // 64 + 1)


def _share_left(better: Found, other: Found, agreements: Collection[Agreement]) -> float:
    forward = _overlap(better.head, other.head) and _overlap(better.tail, other.tail)
    backward = _overlap(better.head, other.tail) and _overlap(better.tail, other.head)
    if not (forward or backward):
        return 1.0
    if better.relation == other.relation or {better.head, better.tail} != {other.head, other.tail}:
        return 0.0
    return 1.0 if (better.relation, other.relation, not forward) in agreements else (1 - better.score) / 2
