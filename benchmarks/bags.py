"""Bag models against OpenNRE, on the same sentences and in one run.

Needs `pip install --no-deps open-nre` and `pip install six nltk`.
Name parts to run only those: pcnn, transformer, memory.
"""

import contextlib
import io
import json
import logging
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.measure import data_folder, process, report, seconds
from hfre.data.bags.splits import BagSplits, read_bags
from hfre.evaluation.bags import against_facts, evaluate_bags
from hfre.metrics.held_out import held_out
from hfre.models import BagRelationModel
from hfre.training.bags.recipe import BagRecipe
from hfre.training.bags.settings import DEFAULT_ENCODER, BagSettings
from hfre.training.loop import train

GLOVE = "glove/glove.6B.50d-relativized.txt"
FULL_NYT_SENTENCES = 570_000


def write_opennre(bags, path, every_label=True):
    """A row for each sentence and label. With one label a sentence, both programs read the same number of rows."""
    with path.open("w") as file:
        for (head, tail), bag in zip(bags.pairs, map(bags.__getitem__, range(len(bags))), strict=True):
            for number, instance in enumerate(bag["instances"]):
                row = {"text": instance.text, "relation": bag["labels"][0]}
                for key, entity, (start, end) in [("h", head, instance[1:3]), ("t", tail, instance[3:5])]:
                    row[key] = {"id": entity, "name": instance.text[start:end], "pos": [start, end]}
                if every_label and number == 0:
                    row["anno_relation_list"] = bag["labels"]
                print(json.dumps(row), file=file)
    return str(path)


class Peer:
    """OpenNRE's attention model in its own training framework."""

    def __init__(self, encoder, train_bags, test_bags, folder, **options):
        import opennre

        numbers = {name: number for number, name in enumerate(test_bags.relations)}
        model = opennre.model.BagAttention(encoder, len(numbers), numbers)
        self.train_file = write_opennre(train_bags, folder / "train.jsonl", every_label=False)
        self.test_file = write_opennre(test_bags, folder / "test.jsonl")
        self.framework = opennre.framework.BagRE(
            model, self.train_file, self.test_file, None, None, max_epoch=1, **options
        )
        self.load = lambda: opennre.framework.BagRELoader(
            self.test_file, numbers, encoder.tokenize, options["batch_size"], False, entpair_as_bag=True
        )

    def train(self):
        self.framework.eval_model = lambda loader: {"auc": 0, "max_micro_f1": 0}  # the epoch alone is timed
        quietly(self.framework.train_model)
        del self.framework.eval_model

    def prepare(self):
        """Batches that are already tokenised, and whose scorer hands the predictions back."""
        prepared = type("Prepared", (list,), {})(self.load())
        prepared.dataset = type("Unscored", (), {"eval": staticmethod(lambda predictions: predictions)})
        return prepared

    def evaluate(self, loader):
        return quietly(lambda: self.framework.eval_model(loader))


def quietly(work):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return work()


def compare(work, count, theirs, ours):
    report(work, OpenNRE_per_s=count / theirs, hfre_per_s=count / ours, ratio=theirs / ours)


def corpus(largest_bag, pairs=None):
    """The NYT subset. Larger training bags are left out, since hfre would read only a part of each in an epoch."""
    training, test = (read_bags(data_folder() / "nyt10" / name) for name in ("train.txt", "test.txt"))
    parts = [
        training.select(training.sizes <= largest_bag),
        test.select(test.sizes <= (largest_bag if pairs else 9999)),
    ]
    if pairs:
        parts = [part.select(np.random.default_rng(0).permutation(len(part))[:pairs]) for part in parts]
    relations = parts[1].with_relations(parts[0].relations).relations
    return [part.with_relations(relations) for part in parts]


def train_and_score(name, peer, training, test, repeats, **options):
    """Time both programs, hfre in its default precision and in fp32. Returns hfre's model."""
    theirs_training, prepared = seconds(peer.train, repeats), peer.prepare()
    theirs_scoring = seconds(lambda: peer.evaluate(prepared), repeats)
    for precision in ("auto", "fp32"):
        settings = BagSettings(head="att", epochs=1, reversed_na=0, precision=precision, **options)
        texts = [instance.text for instance in training.instances]
        model = BagRelationModel.from_encoder(settings.encoder, test.relations, texts=texts, **settings.model_options())
        recipe = BagRecipe(model, BagSplits(training, training.select(np.arange(0)), None, {}), settings)
        ours = seconds(lambda: train(recipe, settings, {}), repeats)  # noqa: B023 (called at once)
        compare(f"{name} training, sentences, {precision}", len(training.instances), theirs_training, ours)
        tokens = model.collator.tokenize(test.instances)
        ours = seconds(lambda: model.score_tokens(tokens, test.sizes, precision), repeats)  # noqa: B023
        compare(f"{name} scoring, tokenised sentences, {precision}", len(test.instances), theirs_scoring, ours)
    return model


def pcnn(folder):
    import opennre

    training, test = corpus(largest_bag=32)
    rows = [line.split() for line in (data_folder() / GLOVE).read_text().splitlines()]
    words, vectors = {row[0]: number for number, row in enumerate(rows)}, np.array([row[1:] for row in rows], "f")
    encoder = opennre.encoder.PCNNEncoder(words, word2vec=vectors, dropout=0.5)
    peer = Peer(encoder, training, test, folder, batch_size=160)
    model = train_and_score("PCNN", peer, training, test, 5, encoder="pcnn", vectors=data_folder() / GLOVE)

    theirs = seconds(lambda: peer.evaluate(peer.load()), 1)
    compare(
        "PCNN evaluation, from the file",
        len(test.instances),
        theirs,
        seconds(lambda: evaluate_bags(model, peer.test_file)),
    )

    many = test.instances + training.instances[: 10_000 - len(test.instances)]
    whole, apart = seconds(lambda: model.score(many, np.array([len(many)]))), seconds(lambda: model.score(many))
    report(f"PCNN, one bag of {len(many):,} raw sentences", seconds=whole, times_as_long_as_bags_of_one=whole / apart)

    scores, gold = against_facts(model.score(test.instances, test.sizes), test)
    predictions = [
        {"entpair": pair, "relation": relation, "score": score}
        for pair, row in zip(test.pairs, scores, strict=True)
        for relation, score in zip(test.relations[1:], row, strict=True)
    ]
    scorer = peer.framework.val_loader.dataset.eval
    compare(
        "Held-out metrics, scores",
        scores.size,
        seconds(lambda: scorer(predictions)),
        seconds(lambda: held_out(scores, gold)),
    )
    report(
        "AUC of those scores", OpenNRE=f"{scorer(predictions)['auc']:.6f}", hfre=f"{held_out(scores, gold)['auc']:.6f}"
    )


def transformer(folder):
    import opennre

    training, test = corpus(largest_bag=4, pairs=256)
    encoder = opennre.encoder.BERTEntityEncoder(128, DEFAULT_ENCODER)
    encoder.hidden_size = 2 * encoder.bert.config.hidden_size  # it assumes BERT-base's width
    encoder.linear = torch.nn.Linear(encoder.hidden_size, encoder.hidden_size)
    peer = Peer(encoder, training, test, folder, batch_size=16, opt="adam", lr=2e-5)
    train_and_score("MiniLM", peer, training, test, 2, encoder=DEFAULT_ENCODER)


def memory(folder):
    """One epoch on the subset, repeated under new entity ids until it is as large as the whole of NYT-10."""
    bags = read_bags(data_folder() / "nyt10" / "train.txt")
    rows = Path(write_opennre(bags, folder / "once.jsonl", every_label=False)).read_text().splitlines()
    with (folder / "large.jsonl").open("w") as file:
        for number in range(FULL_NYT_SENTENCES):
            print(rows[number % len(rows)].replace('"id": "', f'"id": "{number // len(rows)}/'), file=file)
    options = ["--encoder", "pcnn", "--vectors", data_folder() / GLOVE, "--epochs", 1, "--out", folder / "model"]
    elapsed, peak = process("-m", "hfre", "train", "bags", "--train", folder / "large.jsonl", *options)
    report(f"hfre train bags, PCNN, {FULL_NYT_SENTENCES:,} sentences", seconds=elapsed, peak_MiB=peak)


def main(names):
    np.int, np.float = int, float  # OpenNRE's scorer uses these removed names
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")  # the peer's scorer warns of every relation that it never predicts
    transformers.logging.disable_progress_bar()
    for part in (pcnn, transformer, memory):
        if part.__name__ in names or not names:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
