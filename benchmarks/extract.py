"""`extract` against its bare encoder, through each interface and on awkward inputs."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from transformers import pipeline

import hfre
from benchmarks.baseline import Baseline
from benchmarks.measure import data_folder, process, report, run, seconds
from hfre.data import read_records, write_records
from hfre.data.episodes.pool import Pool
from hfre.data.spans.passages import sentences_of
from hfre.models import load_model
from hfre.nn.devices import to_device


def examples_of(pool, relations):
    """Five examples each. Past the corpus's relations, they come round again under new names."""
    records = []
    for number in range(relations):
        name, turn = pool.relations[number % len(pool.relations)], number // len(pool.relations)
        for at in pool.by_relation[name][5 * turn : 5 * turn + 5]:
            record, triple = pool.examples[at]
            records.append(hfre.Record(record.text, [replace(triple, relation=f"{name}/{turn}")]))
    return records


def bare_encoder(extractor, texts):
    """The encoder alone, on the ready-made, length-sorted batches of the same sentences."""
    runner = extractor.finder.runner
    sentences = [sentence.text for text in texts for _, sentence in sentences_of(hfre.Record(text))]
    rows = [window for words in runner.words.split(sentences) for window in words.windows(runner.model.window)]
    batches = [
        to_device(runner.words.collate([rows[at] for at in batch]), runner.device) for batch in runner.batches(rows)
    ]

    @torch.no_grad()
    def encode():
        for batch in batches:
            states = runner.model.backbone(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])[0]
        states[0, 0, 0].item()  # waits for a GPU

    return encode


def against_encoder(name, extractor, texts, work=None):
    bare = seconds(bare_encoder(extractor, texts), 2)
    whole = seconds(work or (lambda: extractor.extract(texts)), 2)
    report(name, seconds=whole, texts_per_s=len(texts) / whole, percent_of_bare_encoder=100 * bare / whole)
    return len(texts) / whole


def main(checkpoint: str = "bundled"):
    data, model = data_folder(), load_model(checkpoint)
    pool = Pool.read(data / "fewrel/train_wiki_assembled.json")
    news = [record.text for record in read_records(data / "nyt24/dev_triples.json")]
    chinese = [record.text for record in read_records(data / "formats/deepke/train.csv")]
    size, examples = 2000 if model.device.type == "cuda" else 150, examples_of(pool, 10)
    extractor, texts = hfre.Extractor.from_examples(examples, model), news[:size]

    usual = against_encoder("Python, 10 relations, news sentences", extractor, texts)
    against_encoder("Python, 100 relations", hfre.Extractor.from_examples(examples_of(pool, 100), model), texts)
    against_encoder("Python, one long document", extractor, [" ".join(texts)])
    against_encoder("Python, Chinese", extractor, chinese[: size // 3])
    against_encoder("Python, a single sentence", extractor, texts[:1])
    pipe = pipeline("triple-extraction", model=model, examples=examples, device=model.device)
    against_encoder("Pipeline, 10 relations", extractor, texts, lambda: pipe(texts))
    if model.device.type == "cpu":
        for precision in ("fp32", "int8"):
            other = hfre.Extractor.from_examples(examples, model, precision=precision)
            speed = size / seconds(partial(other.extract, texts), 2)
            report(f"Python, {precision}", texts_per_s=speed, times_default_precision=speed / usual)
    baseline, support = Baseline(model.config.text_config.name_or_path), [[r.text for r in examples]]
    slow = 10 / seconds(lambda: baseline.predict(support, texts[:10]), 1)
    report("The papers' practice, 10 relations", texts_per_s=slow, hfre_times=usual / slow)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_records(examples, folder / "examples.jsonl")
        for count in (1, size, min(10 * size, len(news))):
            write_records(map(hfre.Record, news[:count]), folder / "texts.jsonl", overwrite=True)
            options = "--examples", folder / "examples.jsonl", "--model", checkpoint
            elapsed, peak = process("-m", "hfre", "extract", folder / "texts.jsonl", *options)
            report(f"Command, {count:,} sentences, start-up included", seconds=elapsed, peak_MiB=peak)


if __name__ == "__main__":
    run(main)
