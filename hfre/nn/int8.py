"""An encoder with its matrix products in int8, run by ONNX Runtime."""

import copy
import hashlib
import logging
from collections import defaultdict
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.modeling_outputs import BaseModelOutput

from hfre.errors import InputError
from hfre.files import whole_file
from hfre.nn.backbone import max_pieces, read_states
from hfre.nn.onnx import example_mask, export, require_onnx

log = logging.getLogger(__name__)

# Model-written. An encoder's outsized channels are much the same in any text that has some punctuation.
_SAMPLE = (
    'In 1998, the founder (born 3 May 1961) left the firm. "We grew by 12%," she said; its rivals in Paris, France '
    "didn't. Why? The river runs north - past old mills, schools and a port."
)
_USUAL_CHANNELS, _SHIFTED = 0.9, 0.6  # the share that is left alone, and the power of the others' excess that moves


class Int8Backbone(nn.Module):
    """Stands in for a Hub encoder on a CPU, with its matrix products in int8. It is built once, and kept in `cache`.

    Its output already has `mixed_layer` averaged in.
    """

    def __init__(
        self, backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, cache: Path, mixed_layer: int
    ) -> None:
        super().__init__()
        require_onnx()
        import onnxruntime

        if backbone.device.type != "cpu":
            raise InputError("int8 runs on a CPU. Add --device cpu, or leave --precision out.")
        self.config, self.embeddings = backbone.config, backbone.get_input_embeddings()
        path = cache / f"int8-{_digest(backbone, mixed_layer)}.onnx"
        if not path.exists():
            log.info("Converting the encoder to int8. This is done once, and kept as %s.", path)
            with whole_file(path, overwrite=True) as scratch:
                _quantise(smoothed(backbone, tokenizer), mixed_layer, scratch)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores too
        slower_than_its_parts = ["SkipLayerNormFusion"]
        self.session = onnxruntime.InferenceSession(
            path, options, ["CPUExecutionProvider"], disabled_optimizers=slower_than_its_parts
        )

    def __deepcopy__(self, memo: dict[int, object]) -> "Int8Backbone":
        """Copies share it: it never changes, and its session cannot be copied."""
        return self

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings

    def forward(
        self, attention_mask: Tensor, input_ids: Tensor | None = None, inputs_embeds: Tensor | None = None
    ) -> BaseModelOutput:
        embeddings = self.embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        inputs = {"inputs_embeds": embeddings.detach().numpy(), "attention_mask": attention_mask.long().numpy()}
        return BaseModelOutput(torch.from_numpy(self.session.run(None, inputs)[0]))


@torch.no_grad()
def smoothed(backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> PreTrainedModel:
    """A copy that computes the same, with each linear layer's outsized inputs scaled down and their weights up.

    All of a layer's inputs share one 8-bit scale, so a few huge channels would leave the rest almost no steps.
    This is SmoothQuant's remedy (Xiao et al., 2023).
    """
    backbone = copy.deepcopy(backbone).eval()
    seen: dict[nn.Linear, list[Tensor]] = defaultdict(list)
    layers = [layer for layer in backbone.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(lambda own, inputs: seen[own].append(inputs[0])) for layer in layers]
    backbone(tokenizer.encode(_SAMPLE, truncation=True, max_length=max_pieces(backbone.config), return_tensors="pt"))
    for hook in hooks:
        hook.remove()
    for layer, inputs in seen.items():
        peaks = torch.cat([states.reshape(-1, layer.in_features) for states in inputs]).abs().amax(0)
        excess = (peaks / peaks.quantile(_USUAL_CHANNELS).clamp(min=1e-2)).clamp(min=1) ** _SHIFTED
        layer.weight.mul_(excess)
        layer.register_forward_pre_hook(lambda _, inputs, scale=1 / excess: inputs[0] * scale)
    return backbone


def _quantise(backbone: PreTrainedModel, mixed_layer: int, path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    embeddings = torch.zeros(2, 5, backbone.get_input_embeddings().embedding_dim)
    inputs = {"inputs_embeds": embeddings, "attention_mask": example_mask()}
    export(backbone, partial(read_states, backbone, mixed_layer), inputs, path)
    graph = onnx.load(path)
    del graph.graph.value_info[:]  # the quantiser's own shape inference disagrees with the exporter's
    # It advises a step that the exporter has done, and would give a bare root logger a handler to say so.
    logging.disable(logging.WARNING)
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        quantize_dynamic(graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=not _has_vnni())
    finally:
        logging.root.removeHandler(placeholder)
        logging.disable(logging.NOTSET)


def _has_vnni() -> bool:
    """Without these instructions, x86 sums of 8-bit products saturate, and weights must keep to 7 bits."""
    return torch.cpu._is_vnni_supported()


def _digest(backbone: PreTrainedModel, mixed_layer: int) -> str:
    recipe = backbone.config.to_json_string(), mixed_layer, _has_vnni(), _SAMPLE, _USUAL_CHANNELS, _SHIFTED
    digest = hashlib.sha256(repr(recipe).encode())
    for weight in backbone.state_dict().values():
        digest.update(weight.contiguous().numpy())
    return digest.hexdigest()[:24]
