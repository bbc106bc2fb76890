"""Records whose every string would break a careless writer."""

from itertools import pairwise

from hfre import Mention, Record, Triple

NAMES = [
    "</script><script>window.ran=1</script>",
    "<!--<script>",
    "<img src=x onerror=window.ran=1>",
    "=SUM(1,2)",
    '"quoted", \\ and """ > .',
    "$data ${script} {{ x }} &amp;",
    "😀 北京 שלום",
    "007",
    "NA",
]


def records():
    """A chain through NAMES, each of which is an entity, and part of a relation, an id and a source."""
    made = []
    for number, (head, tail) in enumerate(pairwise(NAMES)):
        text = f"𝒜 {head} met {tail}"
        mentions = Mention(head, 2, 2 + len(head)), Mention(tail, len(text) - len(tail), len(text))
        triple = Triple(mentions[0], f"{head}!", mentions[1], 0.9 - number / 10 or 1e-7)
        made.append(Record(text, [triple], id=head, source=tail))
    return made


def facts():
    return {
        (record.triples[0].head.text, record.triples[0].relation, record.triples[0].tail.text) for record in records()
    }
