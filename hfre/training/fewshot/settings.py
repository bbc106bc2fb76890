"""The options of `hfre train fewshot`."""

from dataclasses import dataclass
from typing import Any, Literal

from hfre.errors import InputError
from hfre.training.settings import Settings

Ablation = Literal["crf", "attention", "translation", "intra", "inter"]

_SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_ABLATIONS: dict[str, dict[str, Any]] = {
    "crf": {"crf": False},
    "attention": {"attention": False},
    "translation": {"translation": "none"},
    "intra": {"intra_weight": 0.0},
    "inter": {"inter_weight": 0.0},
}


@dataclass(kw_only=True)
class FewShotSettings(Settings):
    method: Literal["span", "mpe"] | None = None
    """`span` is the more accurate, and the default. `mpe` is the paper's, and the default of `--preset paper`."""
    encoder: str | None = None
    """A Hub encoder or a folder. The default is all-MiniLM-L6-v2, and bert-base-cased for the paper."""
    mixed_layer: int | None = None
    """Average this encoder layer's states with the last one's; 0 for none. 4 for `span` on the default encoder."""
    splits: str | None = None
    """FILE:NAME, a split of the relations into train, dev and test. Relations that it does not list are trained on."""
    ways: int | None = None
    """Relations in a training episode."""
    shots: int | None = None
    """Examples of each relation that a training query sees."""
    augment: bool | None = None
    """Vary the sentences: other names, lists, joined sentences, names that merely meet. On for `span`."""
    disguise: bool | None = None
    """Reverse some relations and mask some words, so that the model must read its examples. On for `span`."""
    unlearn: float | None = None
    """The share of the encoder's change that is undone at the end, which suits new relations. 0.2 for `span`."""
    encoder_dropout: float | None = None
    """Dropout inside the encoder, in place of its own. It is 0 for `span`, which saves a CPU a fifth of the time."""
    muon: bool | None = None
    """Train the head's matrices with Muon, which learns them in fewer steps than AdamW. On for `span`."""
    frozen_layers: int | None = None
    """Leave this many of the encoder's lowest layers as they are, which makes a step faster."""
    rounds: int = 6
    """How often the model is scored and saved."""
    signed: bool = False
    """For `mpe`: translate by tail - head, which keeps the direction, where the paper has |head - tail|."""
    without: tuple[Ablation, ...] = ()
    """For `mpe`: the parts to switch off."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.without = (self.without,) if isinstance(self.without, str) else self.without
        paper = self.preset == "paper"
        self.fill(method="mpe" if paper else "span")
        self.fill(encoder="google-bert/bert-base-cased" if paper else _SMALL_ENCODER)
        span = self.method == "span"
        self.fill(
            mixed_layer=4 if span and self.encoder == _SMALL_ENCODER else 0,
            ways=20 if paper else 8 if span else 12,
            shots=5 if paper or span else 3,
            augment=span,
            disguise=span,
            unlearn=0.2 if span else 0.0,
            muon=span,
            encoder_dropout=0.0 if span else None,
            steps=None if self.epochs else 1000 if paper else 1800,
        )
        self.require_positive("ways", "shots", "rounds", "frozen_layers")
        for option, share in {"--encoder-dropout": self.encoder_dropout, "--unlearn": self.unlearn}.items():
            if not 0 <= (share or 0) < 1:
                raise InputError(f"{option} is {share}. It must be from 0 to below 1.")
        if unknown := set(self.without) - _ABLATIONS.keys():
            raise InputError(f"--without takes {', '.join(_ABLATIONS)}, and not {unknown.pop()!r}.")
        if self.method != "mpe" and (self.without or self.signed):
            raise InputError("--without and --signed change the mpe method. Add --method mpe.")

    def model_options(self) -> dict[str, Any]:
        translation = "signed" if self.signed else "absolute"
        options = {"method": self.method, "mixed_layer": self.mixed_layer, "translation": translation}
        return options | {name: value for part in self.without for name, value in _ABLATIONS[part].items()}
