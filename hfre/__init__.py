"""Relation extraction without a labelled corpus: from a few examples, or from a table of facts."""

from importlib import import_module
from typing import Any

import hfre.pipelines  # noqa: F401 (registers the Auto classes and the pipelines)
from hfre.errors import InputError
from hfre.records import Mention, Record, Triple

# Imported on first use, so that `import hfre` costs little more than transformers itself.
_HOMES = {
    "Extractor": "hfre.extraction.extractor",
    "Graph": "hfre.graph",
    "align": "hfre.data",
    "audit": "hfre.extraction.audit",
    "evaluate": "hfre.extraction.evaluate",
    "export_onnx": "hfre.extraction.onnx",
    "load_dataset": "hfre.data",
    "train_bags": "hfre.training.bags.train",
    "train_factor_graph": "hfre.training.factor_graph",
    "train_fewshot": "hfre.training.fewshot.train",
}

__all__ = ["InputError", "Mention", "Record", "Triple"]


def __getattr__(name: str) -> Any:
    if name in ("data", "metrics"):
        return import_module(f"hfre.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'hfre' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
