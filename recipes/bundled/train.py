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
from hfre.training.fewshot.train import fine_tune
from recipes.bundled.write_sentences import Writer

ENCODER, RANK = "FacebookAI/roberta-base", 56
OPTIONS = {"ways": 12, "shots": 3, "encoder_dropout": 0.0, "frozen_layers": 3, "muon": False}
OPTIONS |= {"disguise": False, "unlearn": 0.0}
# These mean nearly what a test relation of one of the FewRel splits means.
LEFT_OUT = {"Component-Whole", "Member-Collection", "Product-Producer", "Message-Topic"}


def read_corpora():
    """FewRel, and the sentences from elsewhere."""
    data = data_folder()
    fewrel = list(read_records([data / "fewrel/train_wiki_assembled.json", data / "fewrel/val_wiki.json"]))
    semeval = read_records(data / "semeval2010/TRAIN_FILE.TXT")
    others = [record for record in semeval if record.triples[0].relation not in {*LEFT_OUT, "NA"}]
    return Pool(fewrel), others + Writer(fewrel).corpus(per_relation=120)


def calibrated(model, dev, path):
    """Packing moves the scores a little, so the blend and the threshold are set on the packed model."""
    pack(model, ENCODER, RANK, path)
    packed = load_bundled(path).to(model.device)
    packed.config.training["dev"] = calibrate(packed, dev, list(dev.episodes(1000, 5, 5, unrelated=5)), "auto")
    return packed


def widened(model, records):
    """With their other work done, the development relations join in: more relations teach more than more sentences."""
    wider = fine_tune(model, records, steps=400, learning_rate=5e-5, **OPTIONS)
    wider.config.fine_tuned = False  # it has seen no user's examples
    wider.config.training["dev"] = model.config.training["dev"]
    return wider


def main(*, out: Path, split: str = "relate", resume: bool = False):
    """Write the first stage's model to `out`, and beside it `out`.safetensors, which is what ships."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hfre").setLevel(logging.INFO)
    splits = f"{data_folder()}/fewrel/splits_50_15_15.json:{split}"
    (fewrel, others), parts, path = read_corpora(), read_splits(splits), out.with_name(f"{out.name}.safetensors")
    model = hfre.train_fewshot(
        fewrel.records + others, splits=splits, encoder=ENCODER, steps=1000, rounds=2, out=out, resume=resume, **OPTIONS
    )
    model = calibrated(model, fewrel.keep(parts["dev"], 150), path)
    pack(widened(model, fewrel.keep(parts["train"] + parts["dev"]).records + others), ENCODER, RANK, path)


if __name__ == "__main__":
    cyclopts.run(main)
