"""Tiny random encoders and small made-up corpora, so that tests run offline and fast."""

import random
import string
from itertools import accumulate

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from hfre import Mention, Record, Triple
from hfre.data.spans.passages import moved

PEOPLE = ["Mira", "Orla", "Tomas Lind", "Ines", "Kofi Adu", "Lena", "Ravi", "Noor", "Pavel", "Yuki"]
FIRMS = ["Vela", "Norda", "Tarn Works", "Kestrel", "Brio", "Halden Steel", "Osprey", "Lumen"]
VERBS = {
    "founded": "founded",
    "works_for": "works for",
    "sued": "sued",
    "bought": "bought",
    "left": "left",
    "advises": "advises",
    "visited": "visited",
    "funds": "funds",
}
OPENINGS = ["", "Last year ", "In May , they said , ", "Today "]


def save_tiny_encoder(folder, layers=1):
    words = " ".join([*PEOPLE, *FIRMS, *VERBS.values(), *OPENINGS]).lower().split()
    characters = [*string.ascii_lowercase, *string.digits]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *characters, *words]
    pieces += [f"##{character}" for character in characters]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=130,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


def sentence(head, relation, tail, opening=""):
    text = f"{opening}{head} {VERBS.get(relation, 'saw')} {tail} ."
    head_start, tail_start = len(opening), len(text) - len(tail) - 2
    head, tail = Mention(head, head_start, head_start + len(head)), Mention(tail, tail_start, tail_start + len(tail))
    return Record(text, [Triple(head, relation, tail)])


def corpus(per_relation=12, relations=tuple(VERBS), seed=0):
    """Distinct one-triple sentences whose verb gives the relation away."""
    choices = [(person, firm, opening) for person in PEOPLE for firm in FIRMS for opening in OPENINGS]
    rng = random.Random(seed)
    return [
        sentence(person, relation, firm, opening)
        for relation in relations
        for person, firm, opening in rng.sample(choices, per_relation)
    ]


def as_document(records):
    """Their texts as the paragraphs of one complete record."""
    starts = accumulate((len(record.text) + 2 for record in records), initial=0)
    triples = [
        moved(triple, start) for record, start in zip(records, starts, strict=False) for triple in record.triples
    ]
    return Record("\n\n".join(record.text for record in records), triples, complete=True)
