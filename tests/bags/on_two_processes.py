"""Run by `test_training.py` under `accelerate launch`. Each process writes down what it saw."""

import json
import sys
from pathlib import Path

import torch

from hfre.data.bags.table import Bags
from hfre.evaluation.bags import evaluate_bags, shared_score
from hfre.training.bags.train import train_bags
from tests.bags.models import distant_corpus

if __name__ == "__main__":
    folder, transformer = Path(sys.argv[1]), sys.argv[2]
    bags, seen = Bags.from_records(distant_corpus(20, first=500)), {}
    for encoder, head in [("pcnn", "dcre"), (transformer, "adversarial"), (transformer, "passage"), ("birnn", "att")]:
        model = train_bags(
            distant_corpus(40), encoder=encoder, head=head, hidden_size=8, epochs=3, batch_size=8, out=folder / head
        )
        scores = shared_score(model, bags.instances, bags.sizes, "fp32")
        seen[head] = {"scores": scores.tolist(), "metrics": evaluate_bags(model, bags, precision="fp32")}
    seen["processes"] = torch.distributed.get_world_size()
    (folder / f"{torch.distributed.get_rank()}.json").write_text(json.dumps(seen))
