"""Which device to run on, and in which precision."""

from typing import Literal

import torch

from hfre.errors import InputError
from hfre.parallel import has_gpu, join_processes, process_count

Precision = Literal["auto", "fp32", "bf16", "fp16"]
InferencePrecision = Literal[Precision, "int8"]

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; else this process's own under `accelerate launch`; else the GPU, if there is one."""
    if name is None and process_count() > 1:
        return join_processes().device
    try:
        return torch.empty(0, device=name or ("cuda" if has_gpu() else "cpu")).device
    except (RuntimeError, AssertionError) as error:  # a CPU build asserts when asked for CUDA
        raise InputError(f"The device {name!r} is not available here ({error}). Try 'cpu'.") from error


def pick_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """`auto` is the fastest precision that the device has hardware for."""
    if precision in _DTYPES:
        return _DTYPES[precision]
    if precision != "auto":
        raise InputError(f"Unknown precision {precision!r}. Choose from auto, {', '.join(_DTYPES)}.")
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    has_bf16 = device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
    return torch.bfloat16 if has_bf16 else torch.float32


def autocast(precision: Precision, device: torch.device) -> torch.autocast:
    dtype = pick_dtype(precision, device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


def to_device(batch: dict[str, torch.Tensor], device: torch.device) -> dict[str, torch.Tensor]:
    return {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}
