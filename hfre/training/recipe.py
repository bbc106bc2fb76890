"""What a method tells the training loop."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from hfre.models.base import HfreModel

Batch = dict[str, torch.Tensor]


class Batches(Dataset[Batch]):
    """A round's batches, each collated from its plan only when it is needed."""

    def __init__(self, plans: Sequence[Any], collate: Callable[[Any], Batch]) -> None:
        self.plans, self.collate = plans, collate

    def __len__(self) -> int:
        return len(self.plans)

    def __getitem__(self, index: int) -> Batch:
        return self.collate(self.plans[index])

    def load(self, order: Sequence[int], device: torch.device) -> Iterator[Batch]:
        """The batches in `order`. For a GPU they are pinned and, on Linux, collated ahead by a forked process."""
        on_gpu = device.type == "cuda"
        # A worker that is not forked would be sent the whole recipe, model included, and run the user's script again.
        forks = on_gpu and sys.platform == "linux"
        workers: dict[str, Any] = {"num_workers": 1, "multiprocessing_context": "fork"} if forks else {}
        return iter(DataLoader(self, None, sampler=order, pin_memory=on_gpu, **workers))


class Recipe(ABC):
    """Training is a series of rounds. After each, the loop scores the model and saves all that resuming needs.

    Every process calls every method. A batch is the keywords of `model.forward`, which returns the loss.
    """

    model: HfreModel
    rounds: int
    metric: str
    """The key of `validate`'s result that chooses the checkpoint. Higher is better."""
    state: dict[str, torch.Tensor]
    """What must outlive a round besides the model and the optimisers. It is saved and restored with them."""
    max_grad_norm: float | None = 1.0

    @abstractmethod
    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Called once, with the model on its device."""

    @abstractmethod
    def batches(self, round_index: int) -> Batches:
        """The round's batches, the same on every process. They may depend on the seed, the model and `state`."""

    @abstractmethod
    def validate(self, round_index: int) -> dict[str, float]:
        """Development scores.

        A round whose scores lack `metric` is never chosen; if all lack it, the last round is kept.
        """

    def rate(self, progress: float) -> float:
        """The share of the peak learning rate at `progress`, which runs from 0 to 1: warm-up, then linear decay."""
        return min(progress / 0.06, (1 - progress) / 0.94)
