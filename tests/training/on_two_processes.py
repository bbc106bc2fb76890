"""Run by `test_loop.py` under `accelerate launch`. Each process writes down what it saw."""

import json
import runpy
import sys
from pathlib import Path

import torch

import hfre
import hfre.extraction.documents
from hfre.cli import main
from hfre.cli import train as commands

if __name__ == "__main__":
    folder, encoder = Path(sys.argv[1]), sys.argv[2]
    data, train, seen = str(folder / "data.jsonl"), commands.train_fewshot, {}

    def train_and_note(*arguments, **options):
        model = train(*arguments, **options)
        seen[model.config.method] = {
            "weights": [weight.double().sum().item() for weight in model.parameters()],
            "scores": hfre.evaluate(model, data, episodes=101, precision="fp32"),
        }
        return model

    commands.train_fewshot = train_and_note
    for method in ("span", "mpe"):
        options = f"--method {method} --steps 3 --rounds 1 --accumulation 2 --ways 3"
        sys.argv[1:] = ["--train", data, "--encoder", encoder, "--out", str(folder / method), *options.split()]
        runpy.run_path("scripts/train_fewshot.py", run_name="__main__")
    hfre.extraction.documents._CHUNK_CHARACTERS = 500
    texts, out = str(folder / "texts.jsonl"), str(folder / "found.jsonl")
    main(["extract", texts, "--model", str(folder / "span"), "--examples", data, "--threshold", "0", "--out", out])
    seen["processes"] = torch.distributed.get_world_size()
    (folder / f"{torch.distributed.get_rank()}.json").write_text(json.dumps(seen))
