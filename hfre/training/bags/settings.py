"""The options of `hfre train bags`, and the values that they take when left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex

from hfre.errors import InputError, require_fraction
from hfre.models.bag.config import OBJECTIVES, WORD_ENCODERS, check_combination
from hfre.training.settings import Settings

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS, _LEAST_LATIN = 1000, 1000, 0.7


@dataclass(kw_only=True)
class BagSettings(Settings):
    encoder: str | None = None
    """pcnn, cnn, rnn, birnn or any Hub encoder. By default a MiniLM that reads the script; pcnn with --vectors."""
    head: str | None = None
    """mil, att, avg, passage, dcre or adversarial. The default is att, or mil with --preset paper."""
    objective: str | None = None
    """softmax makes a sentence's relations compete, and sigmoid decides each alone."""
    vectors: Path | None = None
    """A GloVe or word2vec file, for pcnn, cnn, rnn and birnn."""
    relations: list[str] | None = None
    """Relation names, or one label map, that fix the order of the labels. The data's other relations follow."""
    batch_size: int | None = None
    """The most bags in a batch."""
    batch_tokens: int | None = None
    """The most tokens in a batch. A bag that needs over a quarter of them is sampled anew each epoch."""
    max_length: int | None = None
    """The most tokens of a sentence. A longer one keeps both entities, and loses far context first."""
    keep_na: float = 1.0
    """The share of NA bags that each epoch draws."""
    reversed_na: float | None = None
    """The share of related pairs that each epoch also reads the other way round, as NA, to learn direction.
    The default is 0.3, or 0 for data with reversed pairs of its own. Give 0 if the relations are symmetric."""
    dropout: float | None = None
    """Dropout before the classifier."""
    encoder_dropout: float | None = None
    """Dropout inside a transformer."""
    frozen_layers: int | None = None
    """Leave a transformer's embeddings and this many of its lowest layers as they are, which makes a step faster."""
    word_dropout: float | None = None
    """The share of training tokens that are hidden."""
    hidden_size: int = 230
    """Filters of each width in a CNN, or the size of a GRU's state."""
    filter_widths: tuple[int, ...] = (3,)
    """The widths of a CNN's filters."""
    pretraining: float | None = None
    """The share of the epochs before the repair begins: 0.5 for dcre, and 0.3 for adversarial."""
    noise_threshold: float | None = None
    """dcre: φ. A sentence is noisy below this attention. By default, below half of an even share of its bag's."""
    relabel_weight: float = 0.6
    """dcre: λ, the weight of the loss on relabelled sentences."""
    clusterings: int = 5
    """dcre: how many clusterings vote on a new label."""
    confident_threshold: float = 0.7
    """adversarial: the pre-trained probability from which a label starts in the confident set."""
    promote_threshold: float = 0.5
    """adversarial: the probability from which a label that the sampler favours is promoted."""
    promote_every: int | None = None
    """adversarial: the rounds between promotions."""
    sampler_sharpness: float = 1.0
    """adversarial: α. The higher it is, the more the sampler dwells on its favourites."""
    adversarial_weight: float = 0.1
    """adversarial: the weight of the discriminator's loss beside the classification loss."""

    def __post_init__(self) -> None:
        super().__post_init__()
        paper = self.preset == "paper"
        word_level = "pcnn" if (paper or self.vectors) and self.head != "passage" else None
        self.encoder = str(self.encoder) if self.encoder else word_level
        self.head = self.head or ("mil" if paper else "att")
        check_combination(self.encoder or DEFAULT_ENCODER, self.head, self.objective)
        self.require_positive(
            "batch_size", "batch_tokens", "hidden_size", "clusterings", "promote_every", "frozen_layers"
        )
        if self.frozen_layers and self.is_word_level:
            raise InputError(f"--frozen-layers is for a transformer, and the encoder is {self.encoder}. Leave it out.")
        for name in _SHARES:
            require_fraction(f"--{name.replace('_', '-')}", getattr(self, name))
        if isinstance(self.relations, str | Path):
            self.relations = [str(self.relations)]
        objectives = OBJECTIVES[self.head]
        if paper:
            self.fill(objective=objectives[0], **_PAPER, **(_ZENG if self.is_word_level else {}))
        self.fill(objective=objectives[-1], promote_every=1, pretraining=0.5 if self.head == "dcre" else 0.3)
        self.fill(**_WORD_LEVEL if self.is_word_level else _TRANSFORMER)

    @property
    def is_word_level(self) -> bool:
        return self.encoder in WORD_ENCODERS

    def model_options(self) -> dict[str, Any]:
        """The keywords of `BagRelationModel.from_encoder`."""
        return {name: getattr(self, name) for name in _MODEL_OPTIONS}


def encoder_for(texts: Sequence[str]) -> str:
    """The English default knows few letters of other scripts, and would read half of a Chinese text as unknown."""
    sample = " ".join(text[:_SAMPLED_CHARACTERS] for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1])
    latin, letters = (len(regex.findall(pattern, sample)) for pattern in (r"\p{Latin}", r"\p{L}"))
    return DEFAULT_ENCODER if latin >= _LEAST_LATIN * letters else MULTILINGUAL_ENCODER


_SHARES = (
    "keep_na",
    "reversed_na",
    "encoder_dropout",
    "word_dropout",
    "pretraining",
    "noise_threshold",
    "confident_threshold",
    "promote_threshold",
)
_MODEL_OPTIONS = (
    "vectors",
    "head",
    "objective",
    "dropout",
    "encoder_dropout",
    "max_length",
    "hidden_size",
    "filter_widths",
    "sampler_sharpness",
    "adversarial_weight",
)
_PAPER = {"reversed_na": 0.0, "word_dropout": 0.0, "noise_threshold": 0.1, "promote_every": 10}
_ZENG = {"batch_size": 50, "learning_rate": 1.0, "dropout": 0.5}
_WORD_LEVEL = {"batch_tokens": 16384, "learning_rate": 3e-3, "dropout": 0.5, "word_dropout": 0.3, "max_length": 256}
_TRANSFORMER = {"batch_tokens": 2048, "dropout": 0.1, "encoder_dropout": 0.0, "word_dropout": 0.1, "max_length": 128}
