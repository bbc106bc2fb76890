"""`hfre.evaluate`: the right protocol for each kind of model."""

import inspect
from typing import Any

import torch

from hfre.errors import InputError, require_score
from hfre.evaluation.bags import evaluate_bags
from hfre.evaluation.fewshot import evaluate_fewshot
from hfre.extraction.extractor import Extractor
from hfre.hub.checkpoint import EXTRACTOR
from hfre.models import FewShotTripleModel, load_model

_EXTRACTOR_OPTIONS = {"threshold", "format", "precision"}


def evaluate(
    model: Any, data: Any, *, examples: Any = None, device: str | torch.device | None = None, **options: Any
) -> dict[str, Any]:
    """Score a checkpoint, a loaded model or an `Extractor` on labelled data. Scores run from 0 to 1.

    A few-shot model is scored on episodes (see `evaluate_fewshot` for the options), and a bag model or a factor graph
    on held-out facts (`evaluate_bags`). An extractor is scored on the triples that it finds in raw text. So is a
    model with `examples`, and a saved extractor unless an option of the episodes is given.
    """
    require_score("--threshold", options.get("threshold"))
    if options.get("seed", 0) < 0:
        raise InputError(f"--seed is {options['seed']}. It must be 0 or above.")
    if not isinstance(model, Extractor):
        model = load_model(model, device)
        if examples is not None or (options.keys() <= _EXTRACTOR_OPTIONS and model.checkpoint_file(EXTRACTOR)):
            model = Extractor(model, examples, precision=options.pop("precision", "auto"))
    elif examples is not None:
        raise InputError("An extractor has its own examples. Leave these out, or pass its model.")
    protocol = _protocol(model)
    known = list(inspect.signature(protocol).parameters)[2:]
    for name in options.keys() - known:
        raise InputError(
            f"The option {name!r} does not apply to this {type(model).__name__}. It takes {', '.join(known)}."
        )
    return protocol(model, data, **options)


def _protocol(model: Any) -> Any:
    if isinstance(model, Extractor):
        return Extractor.evaluate
    return evaluate_fewshot if isinstance(model, FewShotTripleModel) else evaluate_bags
