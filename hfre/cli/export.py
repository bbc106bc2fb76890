from pathlib import Path

from hfre.extraction.onnx import export_onnx


def export(model: str, /, *, out: Path, overwrite: bool = False) -> None:
    """Write a model's transformer encoder as ONNX.

    Parameters
    ----------
    model
        A checkpoint's folder or Hub name, or `bundled`.
    out
        The .onnx file to write.
    overwrite
        Replace --out if it exists.
    """
    export_onnx(model, out, overwrite)
