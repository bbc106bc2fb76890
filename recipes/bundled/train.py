"""Train and pack the bundled model: `python -m recipes.bundled.train --out runs/bundled`.

HFRE_DATA names the folder of corpora that docs/benchmarks.md describes.
"""

import logging
from pathlib import Path

import cyclopts

import hfre
from benchmarks.measure import data_folder
from hfre.data import read_records
from hfre.models.fewshot.bundled import pack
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
    fewrel = list(read_records([data / "fewrel/train_wiki_assembled.json", data / "fewrel/val_wiki.json"]))
    semeval = [
        record
        for record in read_records(data / "semeval2010/TRAIN_FILE.TXT")
        if record.triples[0].relation not in {*LEFT_OUT, "NA"}
    ]
    model = hfre.train_fewshot(
        fewrel + semeval + Writer(fewrel).corpus(per_relation=120),
        splits=f"{data}/fewrel/splits_50_15_15.json:{split}",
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
    print(model.config.training["dev"])
    pack(model, encoder, rank, out.with_name(f"{out.name}.safetensors"))


if __name__ == "__main__":
    cyclopts.run(main)
