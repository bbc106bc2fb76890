"""Model-written samples of every format. Each writer saves one sentence with one triple, and returns the path."""

import csv
import json
from dataclasses import dataclass

import pyarrow
import pyarrow.parquet

from hfre.data import write_table


@dataclass
class Sample:
    """A tokenised sentence whose head and tail are the words at two positions."""

    words: list
    head_at: int
    tail_at: int
    relation: str = "supplies"

    @property
    def text(self):
        return " ".join(self.words)

    @property
    def head(self):
        return self.words[self.head_at]

    @property
    def tail(self):
        return self.words[self.tail_at]

    def span(self, at):
        start = sum(len(word) + 1 for word in self.words[:at])
        return start, start + len(self.words[at])

    def marked(self, head, tail):
        marks = {self.head_at: head, self.tail_at: tail}
        return " ".join(marks.get(at, "{}").format(word) for at, word in enumerate(self.words))


SAMPLE = Sample(["Last", "May", "Ostrava", "got", "its", "valves", "from", "Brückner", "."], 7, 2)


def save(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return path


def save_json(path, value):
    return save(path, json.dumps(value, ensure_ascii=False) + "\n")


def save_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return path


def facts_in(records):
    return [(t.head.text, t.relation, t.tail.text) for record in records for t in record.triples or ()]


def records(folder, s):
    head, tail = (dict(zip(("start", "end"), s.span(at), strict=True)) for at in (s.head_at, s.tail_at))
    row = {"text": s.text, "triples": [{"head": head, "relation": s.relation, "tail": tail}]}
    return save_json(folder / "records.jsonl", row)


def table(folder, s):
    return save_csv(folder / "table.csv", [["text", "head", "relation", "tail"], [s.text, s.head, s.relation, s.tail]])


def workbook(folder, s):
    write_table(folder / "t.xlsx", ["text", "head", "relation", "tail"], [[s.text, s.head, s.relation, s.tail]], True)
    return folder / "t.xlsx"


def parquet(folder, s):
    row = {"text": s.text, "head": s.head, "relation": s.relation, "tail": s.tail}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), folder / "t.parquet")
    return folder / "t.parquet"


def fewrel(folder, s):
    row = {"tokens": s.words, "h": [s.head.lower(), "Q1", [[s.head_at], [0]]], "t": [s.tail.lower(), "", [[s.tail_at]]]}
    return save_json(folder / "fewrel.json", {s.relation: [row]})


def opennre(folder, s):
    h, t = ({"name": s.words[at], "pos": s.span(at)} for at in (s.head_at, s.tail_at))
    return save_json(folder / "opennre.txt", {"text": s.text, "h": h, "t": t, "relation": s.relation})


def opennre_inclusive_tokens(folder, s):
    h, t = ({"name": s.words[at], "pos": [at, at]} for at in (s.head_at, s.tail_at))
    return save_json(folder / "tokens.txt", {"token": s.words, "h": h, "t": t, "anno_relation_list": [s.relation]})


def tacred(folder, s):
    row = {"token": s.words, "relation": s.relation, "subj_type": "ORG"}
    row |= {"subj_start": s.head_at, "subj_end": s.head_at, "obj_start": s.tail_at, "obj_end": s.tail_at}
    return save_json(folder / "tacred.json", [row])


def spert(folder, s):
    entities = [{"type": "Org", "start": at, "end": at + 1} for at in (s.tail_at, s.head_at)]
    row = {"tokens": s.words, "entities": entities, "relations": [{"type": s.relation, "head": 1, "tail": 0}]}
    return save_json(folder / "spert.json", [row])


def casrel(folder, s):
    row = {"text": s.text, "triple_list": [[s.head, s.relation, s.tail]] * 2}
    return save(folder / "casrel.json", json.dumps([row], indent=2))


def deepke(folder, s):
    row = [s.text, s.relation, s.head, s.span(s.head_at)[0], s.tail, s.span(s.tail_at)[0]]
    return save_csv(
        folder / "deepke.csv", [["sentence", "relation", "head", "head_offset", "tail", "tail_offset"], row]
    )


def browser_span(s, at):
    return [len(s.text[:offset].encode("utf-16-le")) // 2 for offset in s.span(at)]


def label_studio(folder, s):
    result = [{"type": "relation", "from_id": "t", "to_id": "h", "direction": "left", "labels": [s.relation]}]
    for id, at in [("h", s.head_at), ("t", s.tail_at)]:
        start, end = browser_span(s, at)
        value = {"start": start, "end": end, "text": s.words[at], "labels": ["Org"]}
        result.append({"id": id, "type": "labels", "value": value})
    return save_json(folder / "studio.json", [{"id": 1, "data": {"text": s.text}, "annotations": [{"result": result}]}])


def doccano(folder, s):
    entities = [
        {"id": at, "label": "Org", "start_offset": browser_span(s, at)[0], "end_offset": browser_span(s, at)[1]}
        for at in (s.head_at, s.tail_at)
    ]
    relations = [{"from_id": s.head_at, "to_id": s.tail_at, "type": s.relation}]
    return save_json(folder / "doccano.jsonl", {"text": s.text, "entities": entities, "relations": relations})


def lin(folder, s):
    return save(folder / "lin.txt", f"e1\te2\t{s.head}\t{s.tail}\t{s.relation}\t{s.text} ###END###\n")


def semeval(folder, s):
    sentence = s.marked("<e2>{}</e2>", "<e1>{}</e1>")
    return save(folder / "semeval.txt", f'1\t"{sentence}"\r\n{s.relation}(e2,e1)\r\nComment:\r\n\r\n')


def hoffmann(folder, s):
    row = ["/guid/1", "/guid/2", 0, s.relation, "y", s.marked("[{}]1", "[{}]2"), s.head, s.tail, s.text]
    return save_csv(folder / "hoffmann.txt", [row], delimiter="\t")


def zeng(folder, s):
    save(folder / "dict.txt", "\n".join(s.words) + "\n")
    ids = " ".join(str(at + 1) for at in range(len(s.words)))
    return save(folder / "zeng.txt", f"{s.head_at + 1} {s.tail_at + 1}\n7 -1 -1 -1 1\n{s.head_at} {s.tail_at} {ids}\n")


def brat(folder, s):
    save(folder / "brat.txt", s.text)
    lines = [f"R1\t{s.relation} Arg1:T1 Arg2:T2"]
    lines += [f"T{n}\tOrg {s.span(at)[0]} {s.span(at)[1]}\t{s.words[at]}" for n, at in [(1, s.head_at), (2, s.tail_at)]]
    return save(folder / "brat.ann", "\n".join(lines) + "\n")


WRITERS = [
    *(records, table, workbook, parquet, fewrel, opennre, opennre_inclusive_tokens, tacred, spert, casrel, deepke),
    *(label_studio, doccano, lin, semeval, hoffmann, zeng, brat),
]
