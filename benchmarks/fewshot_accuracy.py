"""A few-shot model's accuracy by every protocol: `python -m benchmarks.fewshot_accuracy [MODEL]`."""

import json
import random
from statistics import mean, stdev

import hfre
from benchmarks.measure import data_folder, report, run
from hfre.data import read_records
from hfre.data.episodes.pool import Pool
from hfre.models import load_model
from hfre.models.fewshot.bundled import load_bundled
from hfre.nn.devices import pick_device

# The model-written training sentences have relations that mean much the same as these.
_WRITTEN_TOO = {"P108", "P186"}
_SHOWN = (
    "triple_f1",
    "triple_f1_margin",
    "triple_f1_by_text",
    "entity_f1",
    "relation_f1",
    "accuracy_given_spans",
    "false_alarm_rate",
)


def on_episodes(name, model, pool, **options):
    scores = hfre.evaluate(model, pool, **options)
    report(name, **{key: 100 * scores[key] for key in _SHOWN if key in scores})


def five_texts_each(records, seed):
    rng, pool = random.Random(seed), Pool(records)
    texts = {name: [r for r in records if name in {t.relation for t in r.triples}] for name in pool.relations}
    return list({id(record): record for name in texts for record in rng.sample(texts[name], 5)}.values())


def on_raw_text(name, model, examples, texts, draws, fine_tune=False, **options):
    scores = []
    for seed in range(draws):
        extractor = hfre.Extractor.from_examples(five_texts_each(examples, seed), model, **options)
        if fine_tune:
            extractor.fine_tune()
        scores.append(extractor.evaluate(texts))
    means = {key: 100 * mean(one[f"triple_{key}"] for one in scores) for key in ("f1", "precision", "recall")}
    report(name, **means, sd=100 * stdev(one["triple_f1"] for one in scores))


def main(
    model: str = "bundled",
    *,
    split: str = "relate",
    part: str = "test",
    episodes: int = 3000,
    only: tuple[str, ...] = ("fewrel", "domains", "conll"),
):
    """MODEL is a checkpoint, `bundled`, or a packed .safetensors file. `--only` also takes fine-tuning and int8."""
    data = data_folder()
    model = load_model(load_bundled(model) if model.endswith(".safetensors") else model, pick_device())
    relations = json.loads((data / "fewrel/splits_50_15_15.json").read_text())[split]
    if "fewrel" in only:
        pool = Pool.read([data / "fewrel/train_wiki_assembled.json", data / "fewrel/val_wiki.json"]).keep(
            relations[part]
        )
        on_episodes(f"FewRel {split} {part}, 5-way 5-shot", model, pool, episodes=episodes)
        on_episodes("  10-way 10-shot", model, pool, episodes=episodes, ways=10, shots=10)
        on_episodes("  5-way 5-shot, half unrelated", model, pool, episodes=episodes, unrelated=0.5)
    if "domains" in only:
        for name in ("nyt", "pubmed"):
            pool = Pool.read(data / f"fewrel/val_{name}.json")
            unseen = pool.keep(sorted(set(pool.relations) - set(relations["train"]) - _WRITTEN_TOO))
            on_episodes(f"val_{name}, {len(unseen.relations)} unseen relations", model, unseen, episodes=episodes)
    conll = [list(read_records(data / f"conll04/{name}_triples.json")) for name in ("train", part)]
    if "conll" in only:
        on_raw_text(f"CoNLL04 {part}, 5 texts a relation", model, *conll, draws=5)
    if "int8" in only:
        on_raw_text("  in int8", model, *conll, draws=5, precision="int8")
    if "fine-tuning" in only:
        pubmed = list(read_records(data / "fewrel/val_pubmed.json"))
        for name, sets in {"CoNLL04": conll, "val_pubmed": (pubmed[::4], pubmed[1::4])}.items():
            for fine_tune in (False, True):
                on_raw_text(f"{name} as raw text, fine-tuned: {fine_tune}", model, *sets, draws=2, fine_tune=fine_tune)


if __name__ == "__main__":
    run(main)
