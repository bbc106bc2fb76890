"""Scores, in numpy. `HeldOut` and `TripleF1` offer them as `evaluate` modules."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("HeldOut", "TripleF1"):
        raise AttributeError(f"module 'hfre.metrics' has no attribute {name!r}")
    return getattr(import_module("hfre.metrics.modules"), name)  # `evaluate` takes seconds to import
