"""A model's transformer in ONNX. The head, a small part of the work, stays in PyTorch."""

import copy
from functools import partial

import torch
from transformers import PreTrainedModel

from hfre.data.io.downloads import cache_folder
from hfre.errors import InputError
from hfre.files import PathLike, whole_file
from hfre.models import FewShotTripleModel, HfreModel, load_model
from hfre.nn.backbone import read_states
from hfre.nn.int8 import Int8Backbone
from hfre.nn.onnx import example_mask, export


def _backbone(model: HfreModel) -> PreTrainedModel:
    for module in model.modules():
        if isinstance(module, PreTrainedModel) and module is not model:
            return module
    raise InputError("int8 and ONNX export are for models over a transformer. This one has none, and is fast as it is.")


def _mixed_layer(model: HfreModel) -> int:
    return model.config.mixed_layer if isinstance(model, FewShotTripleModel) else 0


def _in_fp32(model: HfreModel) -> HfreModel:
    return model if model.dtype == torch.float32 else copy.deepcopy(model).float()


def with_int8_backbone(model: HfreModel) -> HfreModel:
    """A copy of `model` for extraction alone."""
    model = _in_fp32(model)
    backbone = _backbone(model)
    quick = Int8Backbone(backbone, model.tokenizer, cache_folder(), _mixed_layer(model))
    copied = copy.deepcopy(model, {id(backbone): quick, id(model.tokenizer): model.tokenizer})
    copied.config.mixed_layer = 0  # the stand-in has mixed it
    return copied.eval()


def export_onnx(model: PathLike | HfreModel, out: PathLike, overwrite: bool = False) -> None:
    """Write a model's encoder: `input_ids` and `attention_mask` [batch, pieces] give `states` [batch, pieces, hidden].

    A `span` model also takes `shape_ids`. All inputs are int64.
    """
    with whole_file(out, overwrite) as path:
        model = _in_fp32(load_model(model, "cpu"))
        backbone, mask = _backbone(model), example_mask().to(model.device)
        inputs = {"input_ids": 4 + torch.zeros_like(mask), "attention_mask": mask}
        if isinstance(model, FewShotTripleModel) and model.shapes is not None:
            export(model, model.read, inputs | {"shape_ids": torch.zeros_like(mask)}, path)
        else:
            export(backbone, partial(read_states, backbone, _mixed_layer(model)), inputs, path)
