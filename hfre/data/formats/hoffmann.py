"""Hoffmann's sentence-level judgements. Whether the sentence states its label goes to `meta["judgement"]`."""

import csv
import re

from hfre.data.io.tally import BadRow, Tally
from hfre.data.io.text import numbered_lines
from hfre.data.io.values import relation_name
from hfre.data.spans.mentions import at_characters, by_names
from hfre.records import Record, Triple

rows = numbered_lines
_MARK = re.compile(r"\[([^\[\]]*)\]([12])")


def recognises(start: str) -> bool:
    fields = start.partition("\n")[0].split("\t")
    return len(fields) == 9 and bool(_MARK.search(fields[5]))


def parse(line: str, tally: Tally) -> Record:
    try:
        head_id, tail_id, _, relation, judgement, marked, head_name, tail_name, text = next(
            csv.reader([line], delimiter="\t")
        )
    except (csv.Error, ValueError):
        raise BadRow("expected 9 fields between tabs. Mend or remove the line.") from None
    marks = list(_MARK.finditer(marked))
    if sorted(mark[2] for mark in marks) == ["1", "2"]:
        text = _MARK.sub(r"\1", marked)
        starts = {mark[2]: (mark.start() - 3 * index, len(mark[1])) for index, mark in enumerate(marks)}
        head, tail = (at_characters(text, start, start + size, tally) for start, size in (starts["1"], starts["2"]))
    else:
        tally.note("rows without two clear marks, located by name")
        head, tail = by_names(text, head_name, tail_name, tally)
    head.id, tail.id = head_id or None, tail_id or None
    return Record(text, [Triple(head, relation_name(relation, tally), tail)], meta={"judgement": judgement or None})
