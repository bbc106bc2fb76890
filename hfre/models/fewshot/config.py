from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from hfre.errors import InputError
from hfre.models.base import HfreConfig


class FewShotTripleConfig(HfreConfig):
    """`method` is `span`, which looks for the entities that each relation's examples call for, or the paper's `mpe`.

    `window` is the most word pieces read at once. `mixed_layer` is an encoder layer, counted from 1, whose states are
    averaged with the last one's. For `span`: `match_size` is the width of each matched vector, `max_span_words` the
    longest entity, and `kept_spans` and `kept_pairs` the candidates scored in a window. `bounded_likeness`, which
    `from_encoder` turns on, keeps an estimated cosine from passing 1.
    For `mpe`, the remaining fields switch off its parts, and `translation` may be `signed` to keep direction.
    """

    model_type = "hfre-fewshot"
    sub_configs: ClassVar[dict[str, Any]] = {"text_config": AutoConfig}

    text_config: dict[str, Any] | PreTrainedConfig | None = None
    method: str = "span"
    window: int = 128
    mixed_layer: int = 0
    fine_tuned: bool = False

    match_size: int = 128
    max_span_words: int = 16
    kept_spans: int = 16
    kept_pairs: int = 40
    bounded_likeness: bool = False

    crf: bool = True
    attention: bool = True
    translation: str = "absolute"
    entity_weight: float = 0.5
    relation_weight: float = 0.8
    intra_weight: float = 1.0
    inter_weight: float = 0.75

    def __post_init__(self, **kwargs: Any) -> None:
        if self.method not in ("span", "mpe"):
            raise InputError(f"Unknown method {self.method!r}. Choose span or mpe.")
        if self.translation not in ("absolute", "signed", "none"):
            raise InputError(f"Unknown translation {self.translation!r}. Choose absolute, signed or none.")
        super().__post_init__(**kwargs)
