"""Encoders in ONNX: exported for other runtimes, or run here in int8."""

import hashlib
import logging
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hfre.errors import InputError
from hfre.files import whole_file

log = logging.getLogger(__name__)


class _Graph(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.owner, self.function = owner, function

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.function(**inputs)


def export(owner: nn.Module, function: Callable[..., Tensor], inputs: dict[str, Tensor], path: Path) -> None:
    """Write `function(**inputs)`, whose weights are `owner`'s, for any size of the inputs' first two dimensions."""
    _require_extra()
    shapes = {"inputs": dict.fromkeys(inputs, {0: "batch", 1: "pieces"})}  # noqa: RUF024 (never changed)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about the exporter's own internals
        program = torch.onnx.export(
            _Graph(owner, function).eval(),
            kwargs={"inputs": inputs},
            input_names=list(inputs),
            output_names=["states"],
            dynamic_shapes=shapes,
            verbose=False,
        )
    assert program is not None
    program.save(path)


def example_mask() -> Tensor:
    """[2, 5], with padding, so that the exported graph keeps the code that masks it."""
    return (torch.arange(5) < torch.tensor([[5], [3]])).long()


class Int8Backbone(nn.Module):
    """Stands in for a Hub encoder on a CPU, with its matrix products in int8. It is built once, and kept in `cache`."""

    def __init__(self, backbone: PreTrainedModel, cache: Path) -> None:
        super().__init__()
        _require_extra()
        import onnxruntime

        if backbone.device.type != "cpu":
            raise InputError("int8 runs on a CPU. Add --device cpu, or leave --precision out.")
        self.config, self.embeddings = backbone.config, backbone.get_input_embeddings()
        path = cache / f"int8-{_digest(backbone)}.onnx"
        if not path.exists():
            log.info("Converting the encoder to int8. This is done once, and kept as %s.", path)
            with whole_file(path, overwrite=True) as partial:
                _quantise(backbone, partial)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch needs the cores between runs
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings

    def forward(
        self, attention_mask: Tensor, input_ids: Tensor | None = None, inputs_embeds: Tensor | None = None
    ) -> BaseModelOutput:
        embeddings = self.embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        inputs = {"inputs_embeds": embeddings.detach().numpy(), "attention_mask": attention_mask.long().numpy()}
        return BaseModelOutput(torch.from_numpy(self.session.run(None, inputs)[0]))


def _quantise(backbone: PreTrainedModel, path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    embeddings = torch.zeros(2, 5, backbone.get_input_embeddings().embedding_dim)
    inputs = {"inputs_embeds": embeddings, "attention_mask": example_mask()}
    export(backbone, lambda **inputs: backbone(**inputs)[0], inputs, path)
    graph = onnx.load(path)
    del graph.graph.value_info[:]  # the quantiser's own shape inference disagrees with the exporter's
    logging.disable(logging.WARNING)  # it advises a step that the exporter has done
    try:
        quantize_dynamic(graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=not _has_vnni())
    finally:
        logging.disable(logging.NOTSET)


def _has_vnni() -> bool:
    """Without these instructions, x86 sums of 8-bit products saturate, and weights must keep to 7 bits."""
    return torch.cpu._is_vnni_supported()


def _digest(backbone: PreTrainedModel) -> str:
    digest = hashlib.sha256(f"{backbone.config.to_json_string()} {_has_vnni()}".encode())
    for weight in backbone.state_dict().values():
        digest.update(weight.contiguous().numpy())
    return digest.hexdigest()[:24]


def _require_extra() -> None:
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise InputError('int8 and ONNX export need an extra. In hfre\'s folder, run: pip install ".[onnx]"')
