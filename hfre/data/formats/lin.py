"""Lin's format (NYT-10, GDS): two ids, two names, the relation and the sentence, on one line."""

import re

from hfre.data.io.tally import BadRow, Tally
from hfre.data.io.text import numbered_lines
from hfre.data.io.values import relation_name
from hfre.data.spans.mentions import by_names
from hfre.records import Record, Triple

_END = "###END###"
rows = numbered_lines


def recognises(start: str) -> bool:
    return bool(re.search(rf"\A[^{{\[].*{_END}\s*$|\A(/?m[./]\w+\s+){{2}}", start, re.MULTILINE))


def _whole_word(text: str, name: str) -> str:
    words = re.findall(r"\w+", text)
    return name if not name or name in words else next((word for word in words if name in word), name)


def parse(line: str, tally: Tally) -> Record:
    fields = line.split("\t", 5)
    if len(fields) < 6:
        fields = line.split(None, 5)
    if len(fields) < 6:
        raise BadRow(f"{len(fields)} fields, not 6. Give head id, tail id, head, tail, relation and sentence.")
    head_id, tail_id, head_name, tail_name, relation, sentence = fields
    text = sentence.rstrip().removesuffix(_END).rstrip()
    try:
        head, tail = by_names(text, head_name, tail_name, tally)
    except BadRow:
        head, tail = by_names(text, _whole_word(text, head_name), _whole_word(text, tail_name), tally)
        tally.note("rows whose name is only part of a word, where the word was taken")
    head.id, tail.id = head_id.strip() or None, tail_id.strip() or None
    return Record(text, [Triple(head, relation_name(relation, tally), tail)])
