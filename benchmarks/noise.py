"""Wrong labels: how well `audit` finds them, and how well each head learns despite them.

    python -m benchmarks.noise fewrel --heads mil dcre adversarial --seeds 0 1 2
    python -m benchmarks.noise fewrel --encoder factor-graph --heads at-least-once
    python -m benchmarks.noise hoffmann --encoder sentence-transformers/all-MiniLM-L6-v2 --heads att

Settings are chosen with `fewrel --development`, which draws other relations and other noise.
"""

import logging
import random
from collections import defaultdict
from dataclasses import replace
from json import loads
from typing import Literal

import numpy as np
from sklearn.metrics import roc_auc_score

import hfre
from benchmarks.distant import CORPORA, train
from benchmarks.measure import data_folder, report, run
from hfre.data.bags.table import Bags, Instance
from hfre.records import NA

_NO_FACTS = [{"text": "a b", "head": "a", "relation": NA, "tail": "b"}]


def noisy_fewrel(development=False, relations=16, per_relation=500):
    """Bags of one to five sentences, each drawn from another relation one time in three; and clean test sentences.

    A record's `meta` is its true relation.
    """
    rng = random.Random(int(development))
    by_relation = defaultdict(list)
    source = "train_wiki_assembled.json" if development else "val_wiki.json"
    for record in hfre.data.read_records(data_folder() / "fewrel" / source):
        by_relation[record.triples[0].relation].append(record)
    names = rng.sample(sorted(name for name, rows in by_relation.items() if len(rows) > 600), relations)
    labelled, test = defaultdict(list), []
    for name in names:
        rows = rng.sample(by_relation[name], len(by_relation[name]))
        test += rows[500:]
        for record in rows[:per_relation]:
            wrong = rng.random() < 1 / 3
            labelled[rng.choice([other for other in names if other != name]) if wrong else name].append(record)
    train = []
    for label, rows in labelled.items():
        rng.shuffle(rows)
        while rows:
            size, pair = rng.randint(1, 5), len(train)
            train += [_in_bag(record, label, pair) for record in rows[:size]]
            del rows[:size]
    taught = {record.text for record in train}
    return train, [record for record in test if record.text not in taught]


def _in_bag(record, label, pair):
    (triple,) = record.triples
    head, tail = replace(triple.head, id=f"h{pair}"), replace(triple.tail, id=f"t{pair}")
    return hfre.Record(record.text, [hfre.Triple(head, label, tail)], meta=triple.relation)


def accuracy(model, records):
    """How often the best relation, NA aside, is a sentence's own."""
    bags = Bags.from_records(records)
    scores = model.score(bags.instances) - (np.array(model.relations) == NA)
    best = np.array(model.relations)[scores.argmax(1)]
    return np.mean([best[instance] == records[row].triples[0].relation for row, _, instance in bags.links])


def detection(model, records, right):
    """How well audited one-triple records part `right` from wrong, beside the model's own score for each label."""
    triples = [record.triples[0] for record in records]
    scores, flagged = np.array([triple.score for triple in triples]), np.array([triple.noisy for triple in triples])
    own = model.score([Instance.of(record, t.head, t.tail) for record, t in zip(records, triples, strict=True)])
    columns = [model.relations.index(triple.relation) for triple in triples]
    return {
        "AUROC": roc_auc_score(right, scores),
        "model_only": roc_auc_score(right, own[np.arange(len(own)), columns]),
        "Brier": np.mean((scores - right) ** 2),
        "flag_precision": (flagged & ~right).sum() / max(1, flagged.sum()),
        "flag_recall": flagged[~right].mean(),
    }


def on_fewrel(model, records, entailment):
    """The audit of the very data that the model was trained on."""
    records = hfre.audit(model, records, entailment=entailment)
    triples = [record.triples[0] for record in records]
    right = np.array([record.meta == record.triples[0].relation for record in records])
    _, bag, sizes = np.unique([triple.head.id for triple in triples], return_inverse=True, return_counts=True)
    alone = sizes[bag] == 1
    suggested = np.array([triple.suggested == record.meta for triple, record in zip(triples, records, strict=True)])
    return detection(model, records, right) | {
        "in_bags_of_one": roc_auc_score(right[alone], np.array([triple.score for triple in triples])[alone]),
        "suggested": suggested[~right].mean(),
    }


def on_hoffmann(model, entailment):
    """`y` against `n`, for the relations that the model knows."""
    records = hfre.audit(model, data_folder() / "hoffmann" / "sentential.txt", entailment=entailment)
    judged = [r for r in records if r.meta["judgement"] in ("y", "n") and r.triples[0].relation in model.relations]
    return detection(model, judged, np.array([r.meta["judgement"] == "y" for r in judged]))


def main(
    corpus: Literal["fewrel", "hoffmann"],
    *,
    encoder: str = "pcnn",
    heads: tuple[str, ...] = ("mil",),
    seeds: tuple[int, ...] = (0,),
    development: bool = False,
    relations: int = 16,
    audit: bool = True,
    entailment: str | None = None,
    retrain: bool = False,
    memorise: bool = False,
    options: str = "{}",
):
    """`options` is JSON, such as '{"epochs": 5}'. `memorise` keeps the last epoch, however much it has overfitted.

    `retrain` adds the accuracy of a second model, trained on what the audit leaves.
    """
    logging.disable(logging.WARNING)
    settings = loads(options) | ({"dev": _NO_FACTS} if memorise else {})
    if corpus == "fewrel":
        data, test = noisy_fewrel(development, relations)
        if encoder != "factor-graph":
            settings.setdefault("reversed_na", 0)  # some of FewRel's relations are symmetric
    else:
        (data, settings["test"]), test = (data_folder() / path for path in CORPORA["nyt"]), None
    for head in heads:
        runs = []
        for seed in seeds:
            model = train(encoder, head, data, seed=seed, **settings)
            runs.append({"accuracy": accuracy(model, test)} if test else {})
            if audit:
                runs[-1] |= on_fewrel(model, data, entailment) if test else on_hoffmann(model, entailment)
            if retrain and test:
                again = train(encoder, head, hfre.audit(model, data).cleaned(), seed=seed, **settings)
                runs[-1]["retrained"] = accuracy(again, test)
        figures = {name: [one[name] for one in runs] for name in runs[0]}
        cells = {
            name: f"{np.mean(values):.3f} ± {np.std(values, ddof=len(values) > 1):.3f}"
            for name, values in figures.items()
        }
        report(f"{corpus}, {encoder}, {head}", **cells)


if __name__ == "__main__":
    run(main)
