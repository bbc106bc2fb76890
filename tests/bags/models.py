"""A tiny random model for every encoder and head."""

import random

import torch

from hfre.data.bags.table import Bags, Instance
from hfre.models import BagRelationModel
from hfre.models.bag.config import OBJECTIVES, WORD_ENCODERS
from tests.tiny import FIRMS, OPENINGS, PEOPLE, VERBS, corpus, sentence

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


def distant_corpus(pairs=120, noise=0.25, first=0):
    """Bags of one to four sentences. After a bag's first, a share `noise` of them state another relation."""
    rng, relations, records = random.Random(first), ["sued", "funds", "left", "NA"], []
    for pair in range(first, first + pairs):
        label = relations[pair % 4]
        for place, opening in enumerate(rng.sample(OPENINGS, rng.randint(1, 4))):
            stated = rng.choice(relations) if place and label != "NA" and rng.random() < noise else label
            record = sentence(rng.choice(PEOPLE), stated, rng.choice(FIRMS), opening)
            (triple,) = record.triples
            triple.head.id, triple.relation, triple.tail.id = f"h{pair}", label, f"t{pair}"
            records.append(record)
    return records
