"""All that a stopped run needs to go on, in one safetensors file, so that it is either whole or absent."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hfre.errors import InputError
from hfre.files import whole_file
from hfre.training.recipe import Recipe

FILE_NAME = "resume.state"


@dataclass
class Snapshot:
    recipe: Recipe
    optimizers: list[torch.optim.Optimizer]
    scaler: torch.amp.GradScaler
    identity: dict[str, Any]
    """The settings and data of the run. A run that differs in any of them cannot take its place."""
    rounds_done: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        groups = {"model": self.recipe.model.state_dict(), "best": self.best_weights, "recipe": self.recipe.state}
        for number, optimizer in enumerate(self.optimizers):
            state = optimizer.state_dict()["state"]
            groups[f"optimizer{number}"] = {f"{at}/{key}": value for at in state for key, value in state[at].items()}
        notes = {
            "identity": self.identity,
            "rounds_done": self.rounds_done,
            "best_scores": self.best_scores,
            "scaler": self.scaler.state_dict(),
        }
        tensors = {
            f"{group}:{key}": tensor.detach().cpu().contiguous()
            for group, members in groups.items()
            for key, tensor in members.items()
        }
        with whole_file(folder / FILE_NAME, overwrite=True) as path:
            save_file(tensors, path, {"notes": json.dumps(notes)})

    def load(self, folder: Path) -> None:
        groups: dict[str, dict[str, Any]] = defaultdict(dict)
        try:
            with safe_open(folder / FILE_NAME, "pt") as file:
                notes = json.loads(file.metadata()["notes"])
                for name in file.keys():  # noqa: SIM118 (not a dict)
                    group, key = name.split(":", 1)
                    groups[group][key] = file.get_tensor(name).clone()
        except (SafetensorError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder / FILE_NAME} is damaged, or not hfre's ({error}). Start again with --overwrite."
            ) from error
        for name, stored in notes["identity"].items():  # a later release may record more
            if (value := self.identity.get(name)) != stored:
                raise InputError(
                    f"The run in {folder} had {name}={stored!r}, and this one has {value!r}. "
                    "Resume with the same settings and data, or start again with --overwrite."
                )
        self.rounds_done, self.best_scores = notes["rounds_done"], notes["best_scores"]
        self.best_weights, self.recipe.state = groups["best"], groups["recipe"]
        self.recipe.model.load_state_dict(groups["model"])
        self.scaler.load_state_dict(notes["scaler"])
        for number, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, Any]] = {}
            for name, value in groups[f"optimizer{number}"].items():
                index, key = name.split("/")
                state.setdefault(int(index), {})[key] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
