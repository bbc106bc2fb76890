"""Printing scores."""

import json
from collections.abc import Mapping
from typing import Any

from hfre.parallel import is_main_process


def print_scores(scores: Mapping[str, Any], as_json: bool = False) -> None:
    """One JSON object, or a line for each score."""
    if not is_main_process():
        return
    if as_json:
        print(json.dumps(scores, ensure_ascii=False))
        return
    width = max(map(len, scores), default=0)
    for name, value in scores.items():
        print(f"{name:<{width}}  {value:.4f}" if isinstance(value, float) else f"{name:<{width}}  {value}")


def print_training_result(training: Mapping[str, Any]) -> None:
    """The development and test scores in a trained model's `config.training`."""
    parts = [part for part in ("dev", "test") if part in training]
    print_scores({f"{part} {name}": value for part in parts for name, value in training[part].items()})
