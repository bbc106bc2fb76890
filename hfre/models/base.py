"""What the three model classes share: a tokenizer that travels with the weights, and strict loading."""

from typing import Any, Self

from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from hfre.errors import InputError
from hfre.files import PathLike, whole_folder

FORMAT_VERSION = 1


class HfreConfig(PreTrainedConfig):
    """`threshold` is the score from which a triple is emitted. `training` records the settings, data and results."""

    format_version: int = FORMAT_VERSION
    threshold: float = 0.5
    training: dict[str, Any] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(backbone := getattr(self, "text_config", None), dict):
            self.text_config = AutoConfig.for_model(**backbone)
        super().__post_init__(**kwargs)


class HfreModel(PreTrainedModel):
    _supports_sdpa = True
    tokenizer: PreTrainedTokenizerBase | None = None

    @classmethod
    def from_pretrained(cls, name: PathLike, *args: Any, **kwargs: Any) -> Self:
        """Restore a checkpoint and its tokenizer. To start from a backbone, use `from_encoder`."""
        model, report = super().from_pretrained(name, *args, **kwargs | {"output_loading_info": True})
        if report["missing_keys"]:
            raise InputError(f"{name} lacks the weights {sorted(report['missing_keys'])[:3]}.")
        model.tokenizer = AutoTokenizer.from_pretrained(name)
        return model

    def save_pretrained(self, folder: PathLike, **kwargs: Any) -> None:
        with whole_folder(folder, overwrite=True) as scratch:
            super().save_pretrained(scratch, **kwargs)
            if self.tokenizer is not None:
                self.tokenizer.save_pretrained(scratch)
