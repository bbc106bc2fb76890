"""Train and pack the bundled model: `python -m recipes.bundled.train --out runs/bundled`.

HFRE_DATA names the folder of corpora that docs/benchmarks.md describes.
"""

import logging
from pathlib import Path

import cyclopts

import hfre
from benchmarks.measure import data_folder
from hfre.data import read_records
from hfre.data.episodes.pool import Pool
from hfre.data.episodes.splits import read_splits
from hfre.evaluation.calibration import calibrate
from hfre.models.fewshot.bundled import load_bundled, pack
from recipes.bundled.write_sentences import Writer

# These mean nearly what a test relation of one of the FewRel splits means.
LEFT_OUT = {"Component-Whole", "Member-Collection", "Product-Producer", "Message-Topic"}


def main(
    *,
    out: Path,
    split: str = "relate",
    encoder: str = "FacebookAI/roberta-base",
    steps: int = 1000,
    ways: int = 12,
    shots: int = 3,
    rank: int = 56,
    rounds: int = 2,
    resume: bool = False,
):
    """Write the whole model to `out`, and beside it `out`.safetensors, which is what ships."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hfre").setLevel(logging.INFO)
    data = data_folder()
    splits = f"{data}/fewrel/splits_50_15_15.json:{split}"
    fewrel = list(read_records([data / "fewrel/train_wiki_assembled.json", data / "fewrel/val_wiki.json"]))
    semeval = [
        record
        for record in read_records(data / "semeval2010/TRAIN_FILE.TXT")
        if record.triples[0].relation not in {*LEFT_OUT, "NA"}
    ]
    model = hfre.train_fewshot(
        fewrel + semeval + Writer(fewrel).corpus(per_relation=120),
        splits=splits,
        encoder=encoder,
        steps=steps,
        ways=ways,
        shots=shots,
        encoder_dropout=0.0,
        frozen_layers=3,
        rounds=rounds,
        out=out,
        resume=resume,
    )
    ship(
        model,
        encoder,
        rank,
        Pool(fewrel).keep(read_splits(splits)["dev"], 150),
        out.with_name(f"{out.name}.safetensors"),
    )


def ship(model, encoder, rank, dev, path):
    """Packing moves the scores a little, so the threshold is chosen on the packed model."""
    pack(model, encoder, rank, path)
    packed = load_bundled(path).to(model.device)
    packed.config.training["dev"] = calibrate(packed, dev, list(dev.episodes(1000, 5, 5, unrelated=5)), "auto")
    pack(packed, encoder, rank, path)
    print(packed.config.training["dev"])


if __name__ == "__main__":
    cyclopts.run(main)
