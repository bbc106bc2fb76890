"""Plain denials in English, such as "A did not buy B", which a model often takes for the fact itself."""

import re
from collections import Counter
from collections.abc import Sequence

from hfre.data.episodes.pool import Example
from hfre.records import Triple

_DENIAL = re.compile(
    r"(?:\b(?:do|does|did|is|are|was|were|has|have|had|will|would|could|can)\s*not|n['’]t|\bnever|\bno\s+longer)"
    r"\s(?!\s*(?:only|just|merely|simply|far|long)\b)|\bdenie[sd]\s+(?:that|\w+ing)\b",
    re.IGNORECASE,
)
_ANOTHER_CLAUSE = re.compile(r"[,;:()–—]|--|\b(?:and|but|who|which|because|when|before|after)\b", re.IGNORECASE)
_ONLY_LATER = re.compile(r"\b(?:until|till)\b", re.IGNORECASE)  # "did not buy it until May" says that it did
_MOST_WORDS = 7  # between the two entities. Further apart, a denial is mostly of something else


def is_denied(sentence: str, triple: Triple) -> bool:
    (_, start), (end, _) = sorted([triple.head.span, triple.tail.span])
    between = sentence[start:end]
    if len(between.split()) > _MOST_WORDS or _ANOTHER_CLAUSE.search(between):
        return False
    return bool(_DENIAL.search(between)) and not _ONLY_LATER.search(sentence, start)


def affirmative_relations(examples: Sequence[Example]) -> set[str]:
    """Those that a denial rules out. Others, such as `does_not_treat`, are stated by one: their examples show it."""
    counts = Counter(triple.relation for _, triple in examples)
    denials = Counter(triple.relation for record, triple in examples if is_denied(record.text, triple))
    return {relation for relation, count in counts.items() if 10 * denials[relation] < count}
