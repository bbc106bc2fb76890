"""Plain denials in English, such as "A did not buy B", which a model often takes for the fact itself."""

import re
from collections import Counter
from collections.abc import Iterable

from hfre.records import NA, Span

_DENIAL = re.compile(
    r"(?:(?:\b(?:do|does|did|is|are|was|were|has|have|had|will|would|could|can)|['’](?:s|re))\s*not|n['’]t|\bnever"
    r"|\bno\s+longer)\s"
    r"(?!\s*(?:only|just|merely|simply|far|long|(?:hesitate|fail|cease)\w*\s+to|(?:stop|cease)\w*\s+\w+ing)\b)"
    r"|\bdenie[sd]\s+(?:that|\w+ing|s?he|they|it(?!\s+(?:to|an?|the|access)\b))\b",
    re.IGNORECASE,
)
_CONJUNCTIONS = "but|who|which|because|when|before|after"
_ANOTHER_CLAUSE = re.compile(rf"[,;:()–—]|--|\b(?:and|{_CONJUNCTIONS})\b", re.IGNORECASE)
_MOST_WORDS = 7  # between the two entities. Further apart, a denial is mostly of something else
_RARE = 0.02  # a share of a relation's sentences. In news, the rule fits about one in a thousand by chance

_FUTURE = re.compile(r"\b(?:will|can)\s*(?:not|never)\b|\b(?:wo|ca)\s?n['’]t", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*\)|,[^,]*,")
_UNTIL_OR_END = re.compile(rf"\b(?P<until>until|till)\b|;|\b(?:and(?=\s+(?-i:[a-z]))|{_CONJUNCTIONS})\b", re.IGNORECASE)


def is_denied(sentence: str, head: Span, tail: Span) -> bool:
    (_, start), (end, last) = sorted([head, tail])
    between = sentence[start:end]
    if len(between.split()) > _MOST_WORDS or _ANOTHER_CLAUSE.search(between) or not _DENIAL.search(between):
        return False
    return not _is_only_put_off(between, sentence[last:])


def _is_only_put_off(between: str, after: str) -> bool:
    """As in "did not buy it until May", which says that it did. The "until" of another clause does not count."""
    found = _UNTIL_OR_END.search(f"{between} {_ASIDE.sub(' ', after)}")
    return bool(found and found["until"]) and not _FUTURE.search(between)


def affirmative_relations(labelled: Iterable[tuple[str, str, Span, Span]]) -> list[str]:
    """Those that a denial rules out. Others, such as `does_not_treat`, are stated by one: their sentences show it.

    Each of `labelled` is a relation, a sentence, a head and a tail.
    """
    counts, denials = Counter[str](), Counter[str]()
    for relation, sentence, head, tail in labelled:
        if relation != NA:
            counts[relation] += 1
            denials[relation] += is_denied(sentence, head, tail)
    return sorted(relation for relation, count in counts.items() if denials[relation] < _RARE * count)
