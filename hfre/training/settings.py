"""The options of every `train` command. They are also the keywords of `hfre.train_*`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from hfre.errors import InputError, require_options
from hfre.files import expanded
from hfre.nn.devices import Precision, pick_device
from hfre.parallel import process_count


@dataclass(kw_only=True)
class Settings:
    """An option left at None takes the value that suits the method and the preset."""

    out: Path | None = None
    """The folder that receives the checkpoint with the best development score."""
    preset: Literal["default", "paper"] = "default"
    """`paper` takes the paper's own settings; `default` takes what works best."""
    seed: int = 0
    """On a CPU, the same seed and process count give the same weights."""
    epochs: int | None = None
    """Passes over the training data."""
    steps: int | None = None
    """Optimiser steps, instead of epochs."""
    learning_rate: float | None = None
    """The peak learning rate."""
    accumulation: int = 1
    """Batches per optimiser step, on each process."""
    device: str | None = None
    """Such as cpu or cuda:1. By default a CUDA GPU, if there is one; but the CPU for a factor graph."""
    precision: Precision = "auto"
    """`auto` is the fastest precision that the device has hardware for."""
    tracker: str | None = None
    """An Accelerate tracker, such as tensorboard or wandb."""
    resume: bool = False
    """Go on with the run in `out` from its last finished round."""
    overwrite: bool = False
    """Replace a model that is already in `out`."""
    push_to_hub: str | None = None
    """A Hub repository to upload the finished model to. A new one is private."""

    def __post_init__(self) -> None:
        self.out = None if self.out is None else expanded(self.out)
        if self.epochs is not None and self.steps is not None:
            raise InputError("Give either --epochs or --steps, not both.")
        if self.preset not in ("default", "paper"):
            raise InputError(f"Unknown preset {self.preset!r}. Choose default or paper.")
        if self.out is None and (self.resume or self.push_to_hub):
            raise InputError("--resume and --push-to-hub need the run's folder. Add --out DIR.")
        if self.device is not None:
            if process_count() > 1:
                raise InputError("`accelerate launch` gives each process its device. Leave out --device.")
            pick_device(self.device)  # refuses one that is not here before the data is read
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed is {self.seed}. It must be from 0 to {2**32 - 1}.")
        self.require_positive("epochs", "steps", "learning_rate", "accumulation")

    def require_positive(self, *names: str) -> None:
        for name in names:
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"--{name.replace('_', '-')} is {value}. It must be above 0.")

    def fill(self, **defaults: Any) -> None:
        """Give each named option that the user left at None its default."""
        for name, value in defaults.items():
            if getattr(self, name) is None:
                setattr(self, name, value)

    def prefer_device(self, name: str) -> None:
        """Train there, unless the user or `accelerate launch` has chosen."""
        if process_count() == 1:
            self.fill(device=name)

    @classmethod
    def from_keywords(cls, options: dict[str, Any]) -> Self:
        require_options(options, [field.name for field in fields(cls)])
        plain: dict[str, Any] = {name: value.item() for name, value in options.items() if isinstance(value, np.generic)}
        return cls(**options | plain)
