"""The three model families. None imports another. Importing this package registers them with the Auto classes."""

import copy
import os
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, PreTrainedConfig

from hfre.errors import InputError
from hfre.files import PathLike
from hfre.models.bag.config import BagRelationConfig
from hfre.models.bag.model import BagRelationModel
from hfre.models.base import HfreModel
from hfre.models.factor_graph.config import FactorGraphConfig
from hfre.models.factor_graph.model import FactorGraphModel
from hfre.models.fewshot.bundled import BUNDLED, load_bundled
from hfre.models.fewshot.config import FewShotTripleConfig
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.nn.devices import pick_device
from hfre.pretrained import loading

__all__ = [
    "BagRelationConfig",
    "BagRelationModel",
    "FactorGraphConfig",
    "FactorGraphModel",
    "FewShotTripleConfig",
    "FewShotTripleModel",
    "HfreModel",
    "load_model",
]

_MODELS = {model.config_class.model_type: model for model in (BagRelationModel, FactorGraphModel, FewShotTripleModel)}

for _model_type, _model in _MODELS.items():
    AutoConfig.register(_model_type, _model.config_class)
    AutoModel.register(_model.config_class, _model)


def load_model(model: PathLike | HfreModel, device: str | torch.device | None = None, **options: Any) -> HfreModel:
    """Any hfre checkpoint, from a folder or the Hub, in eval mode. `options` go to `from_pretrained`.

    Without `device`, a checkpoint goes to the best one here. A model that is already loaded stays where it is, since
    an extractor may be using it: for another device, it is copied.
    """
    if isinstance(model, HfreModel):
        if device is not None and pick_device(device) != model.device:
            return copy.deepcopy(model).to(pick_device(device)).eval()
        return model.eval()
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"A {type(model).__name__} is not an hfre model. Pass one, or its folder. "
            "To train one on an encoder, pass that by name as `encoder`."
        )
    target = pick_device(device)
    if model == BUNDLED and not Path(model).is_dir():
        return load_bundled().to(target)
    with loading(model) as model:
        config, _ = PreTrainedConfig.get_config_dict(model, **options)
        if not config:
            raise OSError("it has no config.json.")
        model_type = str(config.get("model_type"))
    if model_type not in _MODELS:
        raise InputError(
            f"{model} is not an hfre checkpoint: its model type is {model_type!r}. "
            f"To train an hfre model on it, run `hfre train fewshot --encoder {model}` or `hfre train bags` likewise."
        )
    return _MODELS[model_type].from_pretrained(model, **options).to(target)
