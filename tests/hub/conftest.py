import shutil

import pytest
import torch

import hfre
from hfre.models import FewShotTripleModel
from tests.bags.models import tiny_bag_model
from tests.factor_graph.models import tiny_factor_graph
from tests.tiny import corpus


@pytest.fixture(scope="session")
def checkpoints(tiny_encoder, tmp_path_factory):
    """The folders of a tiny model of each class, and of an extractor. Tests only read them."""
    root = tmp_path_factory.mktemp("checkpoints")
    torch.manual_seed(0)
    FewShotTripleModel.from_encoder(tiny_encoder).save_pretrained(root / "fewshot")
    tiny_bag_model("transformer", "att", tiny_encoder).save_pretrained(root / "bag")
    tiny_bag_model("pcnn", "mil").save_pretrained(root / "pcnn")
    tiny_factor_graph().save_pretrained(root / "factor-graph")
    hfre.Extractor.from_examples(corpus(2), model=root / "fewshot").save_pretrained(root / "extractor")
    return {folder.name: folder for folder in root.iterdir()}


@pytest.fixture
def copy_of(checkpoints, tmp_path):
    return lambda name: shutil.copytree(checkpoints[name], tmp_path / name)
