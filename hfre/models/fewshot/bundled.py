"""The model that ships in the package: a head, and a low-rank change to an encoder that downloads by name."""

import json
from dataclasses import fields
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch.nn import functional as F

from hfre.models.base import HfreConfig
from hfre.models.fewshot.blend import USUAL_WEIGHTS
from hfre.models.fewshot.model import FewShotTripleModel

BUNDLED = "bundled"
"""Its name, wherever a checkpoint's is taken."""
WEIGHTS = Path(__file__).with_name("bundled.safetensors")
_BLEND = "head.blend.weights"


def load_bundled(path: Path = WEIGHTS) -> FewShotTripleModel:
    """An ordinary `FewShotTripleModel`, with the change merged into its encoder."""
    with safe_open(path, "pt") as file:
        notes = json.loads(file.metadata()["notes"])
        stored = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118 (not a dict)
    model = FewShotTripleModel.from_encoder(notes["encoder"], **notes["config"])
    blend = stored[_BLEND]
    stored[_BLEND] = F.pad(blend, (len(USUAL_WEIGHTS) - len(blend), 0))  # what ships does not use the first two clues
    for name, weight in model.state_dict().items():
        if not name.startswith("backbone."):
            weight.copy_(stored[name])
        elif name in stored:
            weight.add_(stored[name])
        elif f"{name}.left" in stored:
            weight.addmm_(stored[f"{name}.left"], stored[f"{name}.right"])
    return model.eval()


def pack(model: FewShotTripleModel, encoder: str, rank: int, path: Path) -> None:
    """Store how `model` differs from `encoder`, in fp16, each changed matrix as its best approximation of `rank`."""
    start = FewShotTripleModel.from_encoder(encoder).to(model.device).state_dict()
    stored = {}
    for name, weight in model.state_dict().items():
        if not name.startswith("backbone."):
            stored[name] = weight
        elif not (change := weight - start[name]).any():
            continue
        elif change.dim() == 1 or min(change.shape) <= rank:
            stored[name] = change
        else:
            left, strengths, right = torch.svd_lowrank(change, 2 * rank, niter=8)
            scale = strengths[:rank].sqrt()
            stored[f"{name}.left"], stored[f"{name}.right"] = left[:, :rank] * scale, (right[:, :rank] * scale).T
    own = {field.name for field in fields(model.config)} - {field.name for field in fields(HfreConfig)}
    config = {
        name: value for name, value in model.config.to_diff_dict().items() if name in {*own, "threshold", "training"}
    }
    del config["text_config"]
    notes = json.dumps({"encoder": encoder, "config": config}, sort_keys=True)
    save_file({name: tensor.half().cpu().contiguous() for name, tensor in stored.items()}, path, {"notes": notes})
