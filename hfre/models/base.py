"""What the three model classes share: a self-contained checkpoint folder, and strict loading."""

from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import cached_file

from hfre.errors import InputError, require_options
from hfre.files import PathLike, expanded
from hfre.hub.cards import write_card
from hfre.hub.checkpoint import SHIM, TOKENIZER, whole_checkpoint, without_local_paths
from hfre.hub.upload import upload_saved
from hfre.pretrained import NO_CONFIG, USUAL_ATTENTION, loading

FORMAT_VERSION = 1

_MAY_HOLD_PATHS = {"encoder", "text_config", "training"}
_LIBRARY_KEYWORDS = {"num_labels", "name_or_path", "output_attentions", "attn_implementation"}
_DOWNLOAD_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


class HfreConfig(PreTrainedConfig):
    """`threshold` is the score from which a triple is emitted. `training` records the settings, data and results."""

    format_version: int = FORMAT_VERSION
    threshold: float = 0.5
    training: dict[str, Any] | None = None
    has_tokenizer: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        # A saved config also holds what other tools, such as Trainer, have noted on it.
        if self.transformers_version is None:
            require_options(kwargs, {field.name for field in fields(self)} | _LIBRARY_KEYWORDS)
        kwargs.pop("transformers_weights", None)  # it could name a pickle
        if isinstance(backbone := getattr(self, "text_config", None), dict):
            self.text_config = AutoConfig.for_model(**backbone)
        elif backbone is not None:  # now, since by the time of saving its folder may be gone, and pass for a name
            backbone.name_or_path = without_local_paths(backbone.name_or_path)
        super().__post_init__(**kwargs)

    @classmethod
    def from_pretrained(cls, name: PathLike, **kwargs: Any) -> Self:
        return super().from_pretrained(name, **kwargs | {"name_or_path": str(name)})

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Self:
        name = kwargs.get("name_or_path", "The config")
        if not config_dict:
            raise InputError(f"{name} {NO_CONFIG}")
        if (found := config_dict.get("model_type")) != cls.model_type:
            raise InputError(
                f"{name} has the model type {found!r}, not {cls.model_type!r}. Load an hfre checkpoint of any type "
                "with AutoModel, or start a new model from a backbone with `from_encoder`."
            )
        if (version := config_dict.get("format_version", FORMAT_VERSION)) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{name} has the checkpoint format {version!r}, and this hfre reads up to {FORMAT_VERSION}. "
                "Upgrade hfre."
            )
        return super().from_dict({key: config_dict[key] for key in config_dict if key not in USUAL_ATTENTION}, **kwargs)

    def to_diff_dict(self) -> dict[str, Any]:
        """What config.json holds. It gets shared, so it names no folder of this machine."""
        saved = super().to_diff_dict()
        return saved | {key: without_local_paths(saved[key]) for key in saved.keys() & _MAY_HOLD_PATHS}

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Does nothing, or every later save would copy hfre's source into the checkpoint."""


class HfreModel(PreTrainedModel):
    _supports_sdpa = True
    supports_gradient_checkpointing = True
    tokenizer: PreTrainedTokenizerBase | None = None
    origin: tuple[str, dict[str, Any]] | None = None

    @classmethod
    def from_pretrained(cls, name: PathLike, *args: Any, **kwargs: Any) -> Self:
        """Restore a checkpoint and its tokenizer. To start from a backbone, use `from_encoder`."""
        download = {key: kwargs[key] for key in _DOWNLOAD_OPTIONS if key in kwargs}
        strict = {"use_safetensors": True, "output_loading_info": True, "ignore_mismatched_sizes": True}
        with loading(name) as name:
            model, report = super().from_pretrained(name, *args, **{"use_kernels": False} | kwargs | strict)
            _require_every_weight(name, report)
            model.origin = str(Path(name).resolve()) if Path(name).is_dir() else name, download
            if model.config.has_tokenizer:
                if model.checkpoint_file(TOKENIZER) is None:  # transformers would make up an empty vocabulary
                    raise InputError(f"{name} lacks {TOKENIZER}. Copy or download the whole checkpoint again.")
                model.tokenizer = AutoTokenizer.from_pretrained(
                    name, config=model.config, trust_remote_code=False, **download
                )
        return (model, report) if kwargs.get("output_loading_info") else model  # type: ignore[return-value]

    def required_tokenizer(self) -> PreTrainedTokenizerBase:
        if self.tokenizer is None:
            raise InputError("This model has no tokenizer. Set `model.tokenizer`, or start it with `from_encoder`.")
        return self.tokenizer

    def checkpoint_file(self, file_name: str) -> Path | None:
        """A file of the checkpoint that this model was loaded from, downloaded if need be; None if it has none such."""
        if self.origin is None:
            return None
        name, download = self.origin
        with loading(name):
            path = cached_file(name, file_name, _raise_exceptions_for_missing_entries=False, **download)
        return None if path is None else Path(path)

    def save_pretrained(self, save_directory: PathLike, is_main_process: bool = True, **kwargs: Any) -> None:
        """Write weights, config, tokenizer, model card and shim. A failure leaves the folder as it was."""
        if kwargs.get("push_to_hub"):
            raise InputError('To upload a model, call model.push_to_hub("owner/name").')
        if kwargs.get("variant"):
            raise InputError("A checkpoint holds one set of weights. Leave out `variant`, and save to another folder.")
        if not self.should_save_on_this_rank(is_main_process):
            return
        folder = expanded(save_directory)
        classes = {"AutoConfig": type(self.config).__name__, "AutoModel": type(self).__name__}
        self.config.auto_map = {auto: f"{Path(SHIM).stem}.{name}" for auto, name in classes.items()}
        self.config.has_tokenizer = self.tokenizer is not None
        with whole_checkpoint(folder, overwrite=True) as scratch:
            super().save_pretrained(scratch, **kwargs)
            if self.tokenizer is not None:
                self.tokenizer.save_pretrained(scratch)
            # With it, `trust_remote_code=True` finds the installed classes without `import hfre`.
            (scratch / SHIM).write_text(f"from hfre.models import {', '.join(classes.values())}  # noqa: F401\n")
            write_card(scratch, folder)

    def push_to_hub(self, repo_id: str, **options: Any) -> str | None:
        """Upload the whole checkpoint, and return its address. The repository is private unless `private=False`.

        The options are those of `hfre.hub.upload_folder`.
        """
        return upload_saved(self.save_pretrained, repo_id, **options)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Does nothing, or every later save would copy hfre's source into the checkpoint."""


def _require_every_weight(name: str, report: dict[str, Any]) -> None:
    faults = {
        "lacks": sorted(report["missing_keys"]),
        "has the wrong shape for": sorted(key for key, *_ in report["mismatched_keys"]),
    }
    for fault, keys in faults.items():
        if keys:
            more = f" and {len(keys) - 1} more" if keys[1:] else ""
            raise InputError(
                f"{name} {fault} the weight {keys[0]}{more}, so its weights and its config do not belong together. "
                "Copy or download the whole checkpoint again."
            )
