import torch

from hfre.data.bags.table import Bags
from hfre.models.factor_graph.model import FactorGraphModel
from hfre.processing.features import Features
from tests.tiny import VERBS, corpus


def tiny_factor_graph(supervision="at-least-once", relations=("NA", *VERBS), seed=0):
    """A factor graph with random weights for the features of `tests.tiny.corpus`."""
    hashes = Features.of(Bags.from_records(corpus()).instances).hashes
    model = FactorGraphModel.from_features(hashes, relations, supervision=supervision)
    generator = torch.Generator().manual_seed(seed)
    for weights in model.parameters():
        weights.data.normal_(0, 0.2, generator=generator)
    return model.eval()
