"""A tiny random model for every encoder and head."""

import torch

from hfre.data.bags import Bags, Instance
from hfre.models import BagRelationModel
from hfre.models.bag.config import OBJECTIVES, WORD_ENCODERS
from tests.tiny import VERBS, corpus

COMBINATIONS = [
    (encoder, head)
    for encoder in (*WORD_ENCODERS, "transformer")
    for head in OBJECTIVES
    if head != "passage" or encoder == "transformer"
]


def tiny_options(encoder, head, tiny_encoder):
    """Keywords for `train_bags`. `tiny_encoder` is the fixture of that name."""
    return {"encoder": tiny_encoder if encoder == "transformer" else encoder, "head": head, "hidden_size": 16}


def tiny_bag_model(encoder, head, tiny_encoder=None, relations=tuple(VERBS), **options):
    """In eval mode, with a head that is random enough for its scores to differ widely."""
    torch.manual_seed(0)
    options = tiny_options(encoder, head, tiny_encoder) | options
    texts = [record.text for record in corpus()]
    model = BagRelationModel.from_encoder(options.pop("encoder"), relations, texts=texts, **options)
    for weight in model.head.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return model.eval()


def tiny_bags(per_relation=6):
    """Bags of several sizes, some with several labels."""
    return Bags.from_records(corpus(per_relation))


def instance(text, head, tail):
    """Each entity at its first occurrence."""
    return Instance(text, *(at for name in (head, tail) for at in (text.index(name), text.index(name) + len(name))))
