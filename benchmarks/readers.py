"""Reading, writing and sentence splitting, each against the least work that the job allows."""

import json
import logging
import tempfile
from collections import deque
from pathlib import Path

from benchmarks.measure import data_folder, process, report, seconds
from hfre.data import load_dataset, read_records, write_records
from hfre.data.spans.sentences import split_sentences

COPIES = 56  # of the NYT subset: about as many rows as the whole of NYT-10


def drain(items):
    deque(items, maxlen=0)


def reading(name, path, parse_line):
    with path.open(encoding="utf-8") as lines:
        rows = sum(1 for _ in lines)
    with path.open(encoding="utf-8") as lines:
        bare = seconds(lambda: drain(map(parse_line, lines)), 1)
    taken = seconds(lambda: drain(read_records(path)), 1)
    report(f"read {rows:,} rows, {name}", seconds=taken, rows_per_s=rows / taken, times_bare_parsing=taken / bare)


def splitting(name, text):
    small, large = (seconds(lambda copies=copies: split_sentences(text * copies), 2) for copies in (1, 10))
    report(f"split sentences, {name}", MB_per_s=10 * len(text.encode()) / large / 1e6, time_at_ten_times=large / small)


def main():
    logging.disable(logging.WARNING)
    data = data_folder()
    subset = data / "nyt10/train.txt"
    with tempfile.TemporaryDirectory() as folder:
        large, records = Path(folder, "large.txt"), Path(folder, "records.jsonl")
        large.write_bytes(subset.read_bytes() * COPIES)
        reading("Lin's format", large, lambda line: line.split("\t"))
        rows = list(read_records(subset)) * 10
        taken = seconds(lambda: write_records(rows, records, overwrite=True), 1)
        report(f"write {len(rows):,} records", rows_per_s=len(rows) / taken)
        reading("records", records, json.loads)
        report(f"load_dataset, {len(rows):,} records", rows_per_s=len(rows) / seconds(lambda: load_dataset(records), 1))
        for name, path in [("the subset", subset), (f"{COPIES} times the subset", large)]:
            taken, peak = process("-m", "hfre", "convert", path)
            report(f"hfre convert, {name}", seconds=taken, peak_MiB=peak)
    splitting("English", " ".join(record.text for record in read_records(data / "semeval2010/TRAIN_FILE.TXT")))
    splitting("Chinese", "。".join(record.text for record in read_records(data / "formats/deepke/train.csv")))
    splitting("no punctuation", "word " * 100_000)


if __name__ == "__main__":
    main()
