"""Plain denials in English, such as "A did not buy B", which a model often takes for the fact itself."""

import re
from collections import Counter
from collections.abc import Sequence

from hfre.data.episodes.pool import Example
from hfre.records import Triple

_DENIAL = re.compile(
    r"(?:(?:\b(?:do|does|did|is|are|was|were|has|have|had|will|would|could|can)|['’](?:s|re))\s*not|n['’]t|\bnever"
    r"|\bno\s+longer)\s(?!\s*(?:only|just|merely|simply|far|long|(?:hesitate|fail|stop|stopp|cease)(?:s|d|ed)?)\b)"
    r"|\bdenie[sd]\s+(?:that|\w+ing|(?:it|s?he|they)(?!\s+to\b))\b",
    re.IGNORECASE,
)
_CLAUSE_MARK = r"[,;:()–—]|--|\b(?:and|but|who|which|because|when|before|after)\b"
_ANOTHER_CLAUSE = re.compile(_CLAUSE_MARK, re.IGNORECASE)
_UNTIL_OR_CLAUSE = re.compile(rf"\b(?P<until>until|till)\b|{_CLAUSE_MARK}", re.IGNORECASE)
_FUTURE = re.compile(r"\b(?:will|wo\s?n['’]t|can(?:not|\s?n?['’]t)?)\b", re.IGNORECASE)
_MOST_WORDS = 7  # between the two entities. Further apart, a denial is mostly of something else


def is_denied(sentence: str, triple: Triple) -> bool:
    (_, start), (end, last) = sorted([triple.head.span, triple.tail.span])
    between = sentence[start:end]
    if len(between.split()) > _MOST_WORDS or _ANOTHER_CLAUSE.search(between) or not _DENIAL.search(between):
        return False
    # "did not buy it until May" says that it did.
    following = _UNTIL_OR_CLAUSE.search(between) or _UNTIL_OR_CLAUSE.search(sentence, last)
    return not (following and following["until"]) or bool(_FUTURE.search(between))


def affirmative_relations(examples: Sequence[Example]) -> set[str]:
    """Those that a denial rules out. Others, such as `does_not_treat`, are stated by one: their examples show it."""
    counts = Counter(triple.relation for _, triple in examples)
    denials = Counter(triple.relation for record, triple in examples if is_denied(record.text, triple))
    return {relation for relation, count in counts.items() if 10 * denials[relation] < count}
