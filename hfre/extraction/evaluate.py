"""`hfre.evaluate`: the right protocol for each kind of model."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from hfre.errors import InputError, require_fraction
from hfre.evaluation.bags import evaluate_bags
from hfre.evaluation.fewshot import evaluate_fewshot
from hfre.extraction.extractor import Extractor
from hfre.hub.checkpoint import EXTRACTOR
from hfre.models import FewShotTripleModel, load_model


def evaluate(
    model: Any, data: Any, *, examples: Any = None, device: str | torch.device | None = None, **options: Any
) -> dict[str, Any]:
    """Score a checkpoint, a loaded model or an `Extractor` on labelled data. Scores run from 0 to 1.

    A few-shot model is scored on episodes (see `evaluate_fewshot` for the options), and a bag model or a factor graph
    on held-out facts (`evaluate_bags`). An extractor is scored on the triples that it finds in raw text. So is a
    model with `examples`, and a saved extractor unless an option of the episodes is given.
    """
    require_fraction("--threshold", options.get("threshold"))
    if options.get("seed", 0) < 0:
        raise InputError(f"--seed is {options['seed']}. It must be 0 or above.")
    if isinstance(model, Extractor):
        if examples is not None or device is not None:
            raise InputError("An extractor has its own examples and device. Leave these out, or pass its model.")
        _require_known(options, _options_of(Extractor.evaluate), "Extractor")
        return model.evaluate(data, **options)
    extractor_options = [*_options_of(Extractor.evaluate), "precision"]
    if examples is None:
        model = load_model(model, device)
        if options.keys() - extractor_options or not model.checkpoint_file(EXTRACTOR):
            protocol: Any = evaluate_fewshot if isinstance(model, FewShotTripleModel) else evaluate_bags
            _require_known(options, _options_of(protocol), type(model).__name__)
            return protocol(model, data, **options)
    _require_known(options, extractor_options, "Extractor")
    extractor = Extractor(model, examples, device=device, precision=options.pop("precision", "auto"))
    return extractor.evaluate(data, **options)


def _options_of(protocol: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(protocol).parameters)[2:]


def _require_known(options: dict[str, Any], known: list[str], kind: str) -> None:
    for name in options.keys() - known:
        raise InputError(f"The option {name!r} does not apply to this {kind}. It takes {', '.join(known)}.")
