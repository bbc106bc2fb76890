"""`hfre.evaluate`: the right protocol for each kind of model."""

import inspect
from typing import Any

import torch

from hfre.errors import InputError
from hfre.evaluation.bags import evaluate_bags
from hfre.evaluation.fewshot import evaluate_fewshot
from hfre.models import FewShotTripleModel, load_model


def evaluate(model: Any, data: Any, *, device: str | torch.device | None = None, **options: Any) -> dict[str, Any]:
    """Score a checkpoint, a loaded model or an `Extractor` on labelled data. Scores run from 0 to 1.

    A few-shot model is scored on episodes (see `evaluate_fewshot` for the options), a bag model or a factor graph
    on held-out facts (`evaluate_bags`), and an extractor on the triples that it finds in raw text.
    """
    if hasattr(model, "extract"):
        return model.evaluate(data, **options)
    model = load_model(model, device)
    protocol: Any = evaluate_fewshot if isinstance(model, FewShotTripleModel) else evaluate_bags
    known = list(inspect.signature(protocol).parameters)[2:]
    for name in options.keys() - known:
        raise InputError(
            f"The option {name!r} does not apply to a {type(model).__name__}. It takes {', '.join(known)}."
        )
    return protocol(model, data, **options)
