"""From text files and a table of facts to a graph: how many of the facts left out of the table come back.

    python -m benchmarks.recovery
    python -m benchmarks.recovery --names listed --train "factor-graph"

nyt24 is taken apart into plain text and a table, less a fifth of its pairs. Precision counts a new fact as right only
if nyt24 lists it, so it is a lower bound.
"""

import csv
import json
import shlex
import tempfile
import zlib
from pathlib import Path
from typing import Literal

from benchmarks.measure import data_folder, process, report, run
from hfre.data import write_table
from hfre.data.spans.words import fold

SENTENCES_PER_FILE = 100


def take_apart(folder, fifth):
    """Write docs/, facts.csv and names.csv, and return the facts of the pairs that are left out."""
    rows = json.loads((data_folder() / "nyt24" / "dev_triples.json").read_text(encoding="utf-8"))
    (folder / "docs").mkdir()
    for first in range(0, len(rows), SENTENCES_PER_FILE):
        text = "\n\n".join(row["text"] for row in rows[first : first + SENTENCES_PER_FILE])
        (folder / "docs" / f"{first:05}.txt").write_text(text, encoding="utf-8")
    facts = {tuple(fact) for row in rows for fact in row["triple_list"]}
    # A pair goes with its reverse, which would give it away.
    left_out = {fact for fact in facts if zlib.crc32("\t".join(sorted(map(fold, fact[::2]))).encode()) % 5 == fifth}
    write_table(folder / "facts.csv", ["head", "relation", "tail"], sorted(facts - left_out))
    write_table(folder / "names.csv", ["name"], sorted({(name,) for fact in facts for name in fact[::2]}))
    return {_key(*fact) for fact in left_out}


def _key(head, relation, tail):
    return fold(head), relation, fold(tail)


def new_facts(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        rows = [row for row in csv.DictReader(stream) if row["new"].lower() == "true"]
    return {_key(row["head"], row["relation"], row["tail"]) for row in rows}


def main(*, train: str = "bags", names: tuple[Literal["ner", "listed"], ...] = ("ner", "listed"), fifth: int = 0):
    """`train` follows `hfre train`. `names` come from the NER model or from nyt24. Tune on a `fifth` other than 0."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        left_out = take_apart(folder, fifth)
        docs, facts, model, aligned = (folder / name for name in ("docs", "facts.csv", "model", "train.jsonl"))

        def hfre(*arguments):
            seconds, mebibytes = process("-m", "hfre", *arguments)
            report(f"hfre {arguments[0]}", seconds=seconds, peak_MiB=mebibytes)

        hfre("align", docs, "--facts", facts, "--out", aligned)
        hfre("train", *shlex.split(train), "--train", aligned, "--out", model)
        for source in names:
            found, graph = folder / f"{source}.jsonl", folder / f"{source}.csv"
            entities = ["--entities", folder / "names.csv"] if source == "listed" else []
            hfre("extract", docs, "--model", model, *entities, "--out", found)
            hfre("graph", found, "--model", model, "--facts", facts, "--out", graph)
            new = new_facts(graph)
            back = len(new & left_out)
            shares = {"recall": back / len(left_out), "precision": back / max(1, len(new))}
            report(f"{train}, names {source}", left_out=len(left_out), new=len(new), recovered=back, **shares)


if __name__ == "__main__":
    run(main)
