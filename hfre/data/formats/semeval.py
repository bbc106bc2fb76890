"""SemEval-2010 Task 8: a numbered sentence with <e1> and <e2> tags, then its relation and direction."""

import re
from pathlib import Path

from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.io.text import numbered_lines
from hfre.data.io.values import relation_name
from hfre.data.spans.mentions import at_characters
from hfre.records import Mention, Record, Triple

_SENTENCE = re.compile(r'\s*(\d+)\s+"(.*)"\s*$')
_TAGS = re.compile(r"</?e[12]>")


def recognises(start: str) -> bool:
    return bool(re.match(r'\d+\s+".*<e[12]>', start))


def rows(path: Path) -> Rows:
    first, lines = 0, list[str]()
    for number, line in numbered_lines(path):
        if line.startswith("Comment"):
            continue
        if not lines or line.lstrip()[0].isdigit():
            if lines:
                yield first, lines
            first, lines = number, []
        lines.append(line.strip())
    if lines:
        yield first, lines


def _untagged(tagged: str, tally: Tally) -> tuple[str, Mention, Mention]:
    if sorted(_TAGS.findall(tagged)) != ["</e1>", "</e2>", "<e1>", "<e2>"]:
        raise BadRow("the tags are incomplete. Mark one <e1>...</e1> and one <e2>...</e2>.")
    text = _TAGS.sub("", tagged)
    at = {tag[0]: len(_TAGS.sub("", tagged[: tag.start()])) for tag in _TAGS.finditer(tagged)}
    first, second = (at_characters(text, at[f"<{name}>"], at[f"</{name}>"], tally) for name in ("e1", "e2"))
    return text, first, second


def parse(lines: list[str], tally: Tally) -> Record:
    if len(lines) > 2 or not (sentence := _SENTENCE.match(lines[0])):
        raise BadRow("expected a number and a quoted sentence, then one line with the relation. Mend the entry.")
    text, first, second = _untagged(sentence[2], tally)
    if len(lines) == 1:
        return Record(text, id=sentence[1], entities=[first, second])
    name, _, direction = lines[1].replace(" ", "").partition("(")
    if direction not in ("", "e1,e2)", "e2,e1)"):
        raise BadRow("the direction is unknown. Write (e1,e2) or (e2,e1).")
    head, tail = (second, first) if direction == "e2,e1)" else (first, second)
    return Record(text, [Triple(head, relation_name(name, tally, ["Other"]), tail)], sentence[1])
