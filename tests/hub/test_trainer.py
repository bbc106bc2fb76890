import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import Trainer, TrainingArguments

import hfre
from hfre.data import write_records
from hfre.data.bags.splits import read_bags
from hfre.models import BagRelationModel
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


def test_gradient_checkpointing_changes_no_weight(tiny_encoder, tmp_path):
    bags, weights = read_bags(corpus(4)), []
    for checkpointing in (False, True):
        torch.manual_seed(0)
        model = BagRelationModel.from_encoder(tiny_encoder, bags.relations)
        options = {"max_steps": 2, "gradient_checkpointing": checkpointing, "use_cpu": True, "save_strategy": "no"}
        arguments = TrainingArguments(tmp_path, remove_unused_columns=False, **options)
        Trainer(model, arguments, train_dataset=bags, data_collator=model.collator).train()
        assert model.is_gradient_checkpointing == checkpointing
        weights.append(model.state_dict())
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize("encoder", ["pcnn", "transformer"])
def test_trainer_predicts_the_models_own_scores_for_every_bag(encoder, tiny_encoder, tmp_path):
    bags = read_bags(corpus(5) + corpus(5, seed=1) + corpus(4, seed=2))
    assert bags.sizes.max() > 1
    texts = [instance.text for instance in bags.instances]
    model = BagRelationModel.from_encoder(encoder if encoder == "pcnn" else tiny_encoder, bags.relations, texts=texts)
    arguments = TrainingArguments(tmp_path, remove_unused_columns=False, per_device_eval_batch_size=7, use_cpu=True)
    predicted = Trainer(model, arguments, data_collator=model.collator).predict(bags).predictions
    np.testing.assert_allclose(np.exp(predicted), model.score(bags.instances, bags.sizes, "fp32"), atol=1e-5)
