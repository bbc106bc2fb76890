"""transformers can fetch compiled kernels from the Hub, unasked or at a config's word. hfre never lets it."""

import json
import shutil

import pytest
import torch
from transformers import AutoModel, BertForSequenceClassification, BertForTokenClassification, PreTrainedModel

from hfre.extraction.audit.entailment import Entailment
from hfre.extraction.ner import NameTagger
from hfre.models import load_model
from hfre.nn.backbone import load_backbone

CPU, KERNEL = torch.device("cpu"), "kernels-community/anything"


def name_a_kernel(folder):
    config = json.loads((folder / "config.json").read_text())
    for part in (config, config.get("text_config", {})):
        part |= {"attn_implementation": KERNEL, "_attn_implementation": KERNEL}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def assert_runs_only_installed_code(model):
    for part in model.modules():
        if isinstance(part, PreTrainedModel):
            assert not part.use_kernels
            assert part.config._attn_implementation in ("eager", "sdpa")


@pytest.mark.parametrize("load", [load_model, AutoModel.from_pretrained])
@pytest.mark.parametrize("name", ["fewshot", "bag"])
def test_a_checkpoint_fetches_no_kernel(copy_of, name, load):
    assert_runs_only_installed_code(load(name_a_kernel(copy_of(name))))


@pytest.mark.parametrize(
    ("kind", "load"),
    [
        (AutoModel, load_backbone),
        (BertForTokenClassification, lambda name: NameTagger(name, CPU).model),
        (BertForSequenceClassification, lambda name: Entailment(name, CPU).model),
    ],
)
def test_another_authors_model_fetches_no_kernel(kind, load, tiny_encoder, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path, dirs_exist_ok=True)
    kind.from_pretrained(tiny_encoder, id2label={0: "entailment", 1: "O"}).save_pretrained(tmp_path)
    assert_runs_only_installed_code(load(name_a_kernel(tmp_path)))


def test_the_callers_own_choice_of_attention_stands(checkpoints):
    model = AutoModel.from_pretrained(checkpoints["bag"], attn_implementation="eager")
    assert model.config._attn_implementation == "eager"
