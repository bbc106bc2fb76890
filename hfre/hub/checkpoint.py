"""The files of a checkpoint folder, and what must stay out of them."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hfre.files import CONFIG, PathLike, expanded, whole_folder

log = logging.getLogger(__name__)

CARD = "README.md"
SHIM = "modeling_hfre.py"
TOKENIZER = "tokenizer.json"
EXAMPLES = "examples.jsonl"
EXTRACTOR = "extractor.json"
VECTORS = "examples.safetensors"

DERIVED = ("model.safetensors", TOKENIZER, "tokenizer_config.json", EXTRACTOR, VECTORS)
"""Files that are right only beside the weights that they were saved with."""

_SHARDS = ("model-*-of-*.safetensors", "model.safetensors.index.json")

PATTERNS = (CONFIG, CARD, SHIM, EXAMPLES, "LICENSE", *DERIVED, *_SHARDS)
"""Every name that belongs to a checkpoint. Anything else in its folder is the user's, and stays on their machine."""

LOCAL = ".../"
"""Stands for the folders of a path on the machine that saved the checkpoint."""


@contextmanager
def whole_checkpoint(folder: PathLike, overwrite: bool) -> Iterator[Path]:
    """`whole_folder`, where nothing stays that was right only beside the old weights."""
    folder = expanded(folder)
    obsolete = [*DERIVED, *(shard.name for pattern in _SHARDS for shard in folder.glob(pattern))]
    with whole_folder(folder, overwrite, obsolete if (folder / SHIM).exists() else ()) as scratch:
        yield scratch
        for weights in scratch.glob("*.safetensors"):  # that library lets only the owner read them
            shutil.copymode(scratch / CONFIG, weights)
        if (folder / EXTRACTOR).exists() and not (scratch / EXTRACTOR).exists():
            log.warning("%s held an extractor, and now holds a model. The examples are still in %s.", folder, EXAMPLES)


def without_local_paths(value: Any) -> Any:
    """A JSON value in which each path on this machine is cut down to its last part."""
    if isinstance(value, dict):
        return {key: without_local_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_local_paths(item) for item in value]
    # Hub names and Freebase relations hold slashes too, but what precedes their last one is no folder here.
    folder = os.path.dirname(value) if isinstance(value, str) else ""  # noqa: PTH120 (empty for a bare name)
    if folder.strip(os.sep) and os.path.isdir(expanded(folder)):  # noqa: PTH112 (never raises)
        return LOCAL + Path(value).name
    return value
