"""Zeng's filtered NYT: bags of word ids, with the words in a `dict.txt` beside the file."""

import re
from itertools import islice
from pathlib import Path

from hfre.data.io.tally import Rows, Tally
from hfre.data.io.text import numbered_lines, read_text
from hfre.data.spans.mentions import Tokens
from hfre.errors import InputError
from hfre.records import NA, Record, Triple

_UNKNOWN = "[UNK]"


def recognises(start: str) -> bool:
    return bool(re.match(r"\d+ \d+ *\n(-?\d+ ){4}\d+ *\n", start))


def rows(path: Path) -> Rows:
    dictionary = path.with_name("dict.txt")
    if not dictionary.is_file():
        raise InputError(f"{path} holds word ids. Put its dict.txt in the same folder.")
    words = {str(id): word.strip() for id, word in enumerate(read_text(dictionary).rstrip().split("\n"), 1)}
    lines = numbered_lines(path)
    for number, line in lines:
        try:
            head, tail = line.split()
            *labels, count = map(int, next(lines, (0, ""))[1].split())
            sentences = list(islice(lines, count))
            if len(labels) != 4 or len(sentences) < count:
                raise ValueError
        except ValueError:  # without the count, the bags that follow cannot be found either
            raise InputError(
                f"{path}, line {number}: a bag needs two entity ids, four labels with a count, and that many "
                "sentences. Mend it, or copy the file again."
            ) from None
        relations = [str(label) if label else NA for label in dict.fromkeys(labels) if label >= 0]
        for place, sentence in sentences:
            yield place, (head, tail, relations, sentence, words)


def parse(row: tuple[str, str, list[str], str, dict[str, str]], tally: Tally) -> Record:
    head_id, tail_id, relations, sentence, words = row
    first, second, *ids = sentence.split()
    tokens = Tokens([words.get(id) or _UNKNOWN for id in ids])
    head, tail = (tokens.mention(at, int(at) + 1, tally, id) for at, id in [(first, head_id), (second, tail_id)])
    return Record(tokens.text, [Triple(head, relation, tail) for relation in relations])
