"""The configuration of `BagRelationModel`."""

from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from hfre.errors import InputError
from hfre.models.pairs import PairConfig
from hfre.records import NA

WORD_ENCODERS = ("pcnn", "cnn", "rnn", "birnn")
OBJECTIVES = {
    "mil": ("softmax", "sigmoid"),
    "att": ("softmax", "sigmoid"),
    "avg": ("softmax", "sigmoid"),
    "dcre": ("softmax",),
    "adversarial": ("sigmoid",),
    "passage": ("sigmoid",),
}
"""Each head and the objectives that it can take, its paper's first."""
MIN_LENGTH = 16


def check_combination(encoder: str, head: str, objective: str | None) -> None:
    if head not in OBJECTIVES:
        raise InputError(f"Unknown head {head!r}. Choose from {', '.join(OBJECTIVES)}.")
    if head == "passage" and encoder in WORD_ENCODERS:
        raise InputError(
            f"The head 'passage' attends over a transformer's tokens, so it cannot take the encoder {encoder!r}. "
            "Name a Hub encoder, or choose another head."
        )
    if objective is not None and objective not in OBJECTIVES[head]:
        raise InputError(f"The head {head!r} takes the objective {' or '.join(OBJECTIVES[head])}, not {objective!r}.")


class BagRelationConfig(PairConfig):
    """An encoder, a head and the relations, which `id2label` names. NA is found by its name.

    `objective` is `softmax`, where a sentence's relations compete, or `sigmoid`, where each is decided alone.
    `dropout` comes before the classifier, and `encoder_dropout` replaces a transformer's own rates.
    `max_length` counts the tokens of a sentence, and `passage_length` those of a passage.
    The adversarial head reads `sampler_sharpness`, its α, and `adversarial_weight`, the weight of its L_D.
    From `vocab_size` on, the fields describe a word-level encoder; `text_config` describes a transformer.
    """

    model_type = "hfre-bag"
    sub_configs: ClassVar = {"text_config": AutoConfig}

    encoder: str = "pcnn"
    head: str = "mil"
    objective: str | None = None
    dropout: float = 0.5
    encoder_dropout: float | None = None
    max_length: int = 256
    passage_length: int = 256
    sampler_sharpness: float = 1.0
    adversarial_weight: float = 0.1
    text_config: PreTrainedConfig | dict[str, Any] | None = None
    vocab_size: int = 2
    word_size: int = 50
    position_size: int = 5
    max_distance: int = 30
    hidden_size: int = 230
    filter_widths: list[int] | tuple[int, ...] = (3,)

    def __post_init__(self, **kwargs: Any) -> None:
        check_combination(self.encoder, self.head, self.objective)
        self.objective = self.objective or OBJECTIVES[self.head][0]
        self.id2label: dict[int, str] = self.id2label or {0: NA, 1: "related"}
        self.filter_widths = list(self.filter_widths)
        super().__post_init__(**kwargs)
        self.label2id = {name: number for number, name in self.id2label.items()}
        if NA not in self.label2id or len(self.label2id) != len(self.id2label) or len(self.label2id) < 2:
            raise InputError(f"The labels must be NA and at least one relation, each once, not {self.id2label}.")
        if self.is_transformer and self.text_config is None:
            raise InputError(f"To start from the Hub encoder {self.encoder!r}, use BagRelationModel.from_encoder.")
        if self.max_length < MIN_LENGTH:
            raise InputError(f"--max-length is {self.max_length}. Both entities need at least {MIN_LENGTH} tokens.")
        if not 0 <= self.dropout < 1:
            raise InputError(f"--dropout is {self.dropout}. It must be at least 0, and below 1.")
        if not self.filter_widths or min(self.filter_widths) < 1:
            raise InputError(f"--filter-widths is {self.filter_widths}. Give one or more widths above 0.")

    @property
    def is_transformer(self) -> bool:
        return self.encoder not in WORD_ENCODERS

    @property
    def is_convolutional(self) -> bool:
        return self.encoder in ("pcnn", "cnn")
