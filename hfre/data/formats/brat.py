"""brat's standoff: a .ann file of entities (T) and relations (R, *) beside each .txt."""

import re
from itertools import combinations
from pathlib import Path

from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.io.text import numbered_lines, read_text
from hfre.data.spans.mentions import at_characters, linked, mismatch
from hfre.data.spans.words import fold
from hfre.records import Mention, Record


def recognises(start: str) -> bool:
    return bool(re.match(r"([TREAN]\d+|\*|#\d*)\t", start) and re.search(r"^T\d+\t\S+ \d+ \d+", start, re.MULTILINE))


def rows(path: Path) -> Rows:
    files = sorted(path.rglob("*.ann")) if path.is_dir() else [path.with_suffix(".ann")]
    return ((file.name, file) for file in files)


def _entity(text: str, description: str, name: str, tally: Tally) -> Mention:
    kind, *offsets = description.replace(";", " ").split()
    start, end = int(offsets[0]), int(offsets[-1])
    if len(offsets) > 2:
        tally.note("broken spans read from their first character to their last")
    elif end <= len(text) and fold(text[start:end]) != fold(name):
        raise BadRow(mismatch(text, start, end, name))
    return at_characters(text, start, end, tally, type=kind)


def parse(file: Path, tally: Tally) -> Record:
    source = file.with_suffix(".txt")
    if not source.is_file():
        raise BadRow(f"its text is missing. Put {source.name} beside it.")
    text, entities, triples = read_text(source), {}, []
    lines = [(number, line.rstrip("\n").split("\t", 2)) for number, line in numbered_lines(file)]
    for number, (key, *fields) in sorted(lines, key=lambda line: not line[1][0].startswith("T")):
        tally.position = f"line {number} of {file.name}"
        if key.startswith("T"):
            entities[key] = _entity(text, fields[0], fields[1], tally)
        elif key.startswith(("R", "*")):
            relation, *arguments = fields[0].split()
            keys = [argument.rpartition(":")[2] for argument in arguments]
            if any(key.startswith("E") for key in keys):
                tally.note("relations between events left out")
            else:
                triples += [linked(entities, head, relation, tail, tally) for head, tail in combinations(keys, 2)]
        else:
            tally.note("events, attributes and notes left out")
    if not entities:  # brat makes an empty .ann for every text, read or not
        return Record(text, id=file.stem, source=str(source))
    return Record(text, triples, file.stem, list(entities.values()), complete=True, source=str(source))
