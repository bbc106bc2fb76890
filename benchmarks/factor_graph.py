"""Speed of the factor graph beside PCNN's, and of `audit` on a usual input and on ten times that."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import hfre
from benchmarks.distant import CORPORA, train
from benchmarks.measure import data_folder, process, report, seconds
from hfre.data import read_records, write_records
from hfre.data.bags.splits import read_bags


def epoch_seconds(encoder, head, bags, extra=4):
    """What one more epoch costs, its development scoring included."""
    short, long = (seconds(lambda n=n: train(encoder, head, bags, epochs=n), repeats=2) for n in (1, 1 + extra))
    return (long - short) / extra


def copies(records, count):
    """The records `count` times over, each time about other entities."""
    for copy in range(count):
        for record in records:
            (triple,) = record.triples
            head = replace(triple.head, id=f"{triple.head.id}/{copy}")
            yield replace(record, triples=[replace(triple, head=head)])


def main():
    logging.disable(logging.WARNING)
    for corpus, (path, _) in CORPORA.items():
        bags = read_bags(data_folder() / path)
        graph, pcnn = epoch_seconds("factor-graph", "at-least-once", bags), epoch_seconds("pcnn", "att", bags)
        report(f"factor graph epoch, {corpus}", seconds=graph, pcnn_seconds=pcnn, times_as_fast=pcnn / graph)

    records = list(read_records(data_folder() / CORPORA["nyt"][0]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hfre.train_factor_graph(records, out=folder / "model")
        for count in (1, 10):
            data, out = folder / f"{count}.jsonl", folder / f"audited{count}.jsonl"
            write_records(copies(records, count), data)
            elapsed, peak = process("-m", "hfre", "audit", folder / "model", data, "--out", out)
            report(f"hfre audit, {count * len(records):,} labels", seconds=elapsed, peak_MiB=peak)


if __name__ == "__main__":
    main()
