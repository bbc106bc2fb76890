import runpy
import sys
from pathlib import Path

import pytest

import hfre
from hfre.data import write_records
from tests.tiny import corpus

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_with_trainer.py"


@pytest.mark.parametrize("encoder", ["pcnn", "transformer"])
def test_trainer_teaches_a_bag_model(encoder, tiny_encoder, tmp_path, monkeypatch):
    records = corpus(14, ["sued", "funds", "left"])
    write_records(records, tmp_path / "train.jsonl")
    options = f"--out {tmp_path / 'model'} --epochs 25 --learning-rate 5e-3".split()
    options += ["--encoder", tiny_encoder if encoder == "transformer" else encoder]
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(tmp_path / "train.jsonl"), *options])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert hfre.evaluate(tmp_path / "model", records)["average_precision"] > 0.8  # chance is about 0.35
