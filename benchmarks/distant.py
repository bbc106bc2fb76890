"""Held-out AUC of every head and supervision, over seeds: the table of docs/results/distant.md.

    python -m benchmarks.distant
    python -m benchmarks.distant --encoders FacebookAI/roberta-base --heads att --corpora gds --seeds 0

Settings are chosen with `--development`, which never scores the test files. It holds a third of the training pairs
out, since the usual tenth is too few to tell close settings apart.
"""

import json
import logging
import time
import zlib

import numpy as np
import transformers

import hfre
from benchmarks.measure import data_folder, report, run
from hfre.data.bags.splits import read_bags
from hfre.models.bag.config import OBJECTIVES, WORD_ENCODERS
from hfre.models.factor_graph.config import SUPERVISIONS
from hfre.training.bags.settings import DEFAULT_ENCODER

CORPORA = {"gds": ("gds/test.tsv", "gds/dev.tsv"), "nyt": ("nyt10/train.txt", "nyt10/test.txt")}
GLOVE = "glove/glove.6B.50d-relativized.txt"


def read_corpus(name, development):
    """The training bags, and the keyword and bags that they are judged by."""
    training, test = CORPORA[name]
    training = read_bags(data_folder() / training)
    if not development:
        return training, "test", read_bags(data_folder() / test)
    held = np.array([zlib.crc32(" ".join(sorted(pair)).encode()) % 3 == 0 for pair in training.pairs])
    return training.select(~held), "dev", training.select(held)


def train(encoder, head, data, **options):
    if encoder == "factor-graph":
        return hfre.train_factor_graph(data, supervision=head, **options)
    vectors = {"vectors": data_folder() / GLOVE} if encoder in WORD_ENCODERS else {}
    return hfre.train_bags(data, encoder=encoder, head=head, **vectors | options)


def heads_of(encoder):
    if encoder == "factor-graph":
        return SUPERVISIONS
    return [head for head in OBJECTIVES if head != "passage" or encoder not in WORD_ENCODERS]


def main(
    encoders: tuple[str, ...] = ("factor-graph", "pcnn", DEFAULT_ENCODER),
    heads: tuple[str, ...] = (),
    corpora: tuple[str, ...] = tuple(CORPORA),
    seeds: tuple[int, ...] = (0, 1, 2),
    development: bool = False,
    options: tuple[str, ...] = ("{}",),
):
    """`options` are JSON objects of training keywords. Each gets a row."""
    logging.disable(logging.WARNING)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for corpus in corpora:
        data, part, judged = read_corpus(corpus, development)
        rows = [(encoder, head, own) for encoder in encoders for head in heads or heads_of(encoder) for own in options]
        for encoder, head, own in rows:
            started = time.perf_counter()
            models = (train(encoder, head, data, seed=seed, **{part: judged}, **json.loads(own)) for seed in seeds)
            aucs = [model.config.training[part]["auc"] for model in models]
            report(
                f"{corpus} {encoder} {head} {own}",
                **{f"{part}_auc": f"{np.mean(aucs):.3f} ± {np.std(aucs, ddof=len(aucs) > 1):.3f}"},
                seeds=" ".join(f"{auc:.4f}" for auc in aucs),
                seconds_a_run=(time.perf_counter() - started) / len(seeds),
            )


if __name__ == "__main__":
    run(main)
