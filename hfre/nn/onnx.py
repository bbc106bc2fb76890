"""Exporting an encoder to ONNX."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from hfre.errors import require_extra


class _Graph(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.owner, self.function = owner, function

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.function(**inputs)


def export(owner: nn.Module, function: Callable[..., Tensor], inputs: dict[str, Tensor], path: Path) -> None:
    """Write `function(**inputs)`, whose weights are `owner`'s, for any size of the inputs' first two dimensions."""
    require_onnx()
    shapes = {"inputs": dict.fromkeys(inputs, {0: "batch", 1: "pieces"})}  # noqa: RUF024 (never changed)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about the exporter's own internals
        program = torch.onnx.export(
            _Graph(owner, function).eval(),
            kwargs={"inputs": inputs},
            input_names=list(inputs),
            output_names=["states"],
            dynamic_shapes=shapes,
            verbose=False,
        )
    assert program is not None
    program.save(path)


def example_mask() -> Tensor:
    """[2, 5], with padding, so that the exported graph keeps the code that masks it."""
    return (torch.arange(5) < torch.tensor([[5], [3]])).long()


def require_onnx() -> None:
    require_extra("onnx", "int8 or ONNX export", "onnx", "onnxruntime", "onnxscript")
