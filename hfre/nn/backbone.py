"""A Hub encoder as a part of an hfre model."""

import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase, logging

from hfre.errors import InputError
from hfre.pretrained import NO_REMOTE_CODE, loading

_PLAIN_ATTENTION = {"bert", "distilbert", "roberta", "xlm-roberta"}  # every piece attends to every other


def _prepared(backbone: PreTrainedModel) -> PreTrainedModel:
    # No model here reads the pooler, and a parameter without a gradient stops training on several processes.
    if getattr(backbone, "pooler", None) is not None:
        backbone.pooler = None
    if not torch.cuda.is_available():  # on a CPU, plain attention beats the fused kernel at a sentence's length
        backbone.set_attn_implementation("eager")
    return backbone


def build_backbone(config: PreTrainedConfig) -> PreTrainedModel:
    """An encoder with random weights."""
    return _prepared(AutoModel.from_config(config, trust_remote_code=False))


def load_backbone(name: str) -> PreTrainedModel:
    """An encoder with its pre-trained weights, in fp32."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list a masked-LM head as unexpected, and the pooler as missing
    try:
        with loading(name, "encoder") as name:
            backbone, report = AutoModel.from_pretrained(
                name, dtype="float32", output_loading_info=True, **NO_REMOTE_CODE
            )
    finally:
        logging.set_verbosity(verbosity)
    if backbone.config.model_type.startswith("hfre"):
        raise InputError(f"{name} is a whole hfre model, and no encoder. Name a pre-trained encoder.")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"The encoder {name} lacks the weight {missing[0]}. Name a whole pre-trained encoder.")
    return _prepared(backbone)


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    with loading(name, "encoder") as name:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def read_states(backbone: PreTrainedModel, mixed_layer: int, **inputs: torch.Tensor) -> torch.Tensor:
    """The last layer's states [batch, pieces, hidden], averaged with those of layer `mixed_layer` unless it is 0."""
    if inputs["attention_mask"].is_cuda:
        inputs["attention_mask"] = ready_mask(backbone.config, inputs["attention_mask"])
    if not mixed_layer:
        return backbone(**inputs)[0]
    output = backbone(**inputs, output_hidden_states=True)
    return (output[0] + output.hidden_states[mixed_layer]) / 2


def ready_mask(config: PreTrainedConfig, mask: torch.Tensor) -> torch.Tensor:
    """`mask` [batch, pieces] as attention takes it, [batch, 1, 1, pieces], for the encoders known to allow that.

    Given a flat mask, transformers waits for the GPU to learn whether it hides anything.
    """
    is_plain = config._attn_implementation == "sdpa" and config.model_type in _PLAIN_ATTENTION
    return mask[:, None, None].bool() if is_plain else mask


def max_pieces(config: PreTrainedConfig) -> int:
    """The longest input that is safe for the encoder, special tokens included."""
    return min(getattr(config, "max_position_embeddings", 514) - 2, 512)  # RoBERTa's positions start at 2


def set_dropout(module: torch.nn.Module, rate: float) -> None:
    for part in module.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = rate


def freeze_below(backbone: torch.nn.Module, layer: int) -> None:
    """Train only the encoder's layers from number `layer` up."""
    layers = next(module for module in backbone.modules() if isinstance(module, torch.nn.ModuleList))
    backbone.requires_grad_(False)
    layers[layer:].requires_grad_(True)
