"""A saved extractor: a checkpoint folder, with its examples and their vectors beside the weights."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load_file, save_file

from hfre.data import read_records, write_records
from hfre.data.spans.names import NameMatcher
from hfre.errors import InputError
from hfre.extraction.examples.example_set import ExampleSet
from hfre.extraction.examples.finder import ExampleFinder
from hfre.hub.checkpoint import EXAMPLES, EXTRACTOR, VECTORS, without_local_paths
from hfre.models.fewshot.inference import Runner
from hfre.pretrained import loading


def save_examples(finder: ExampleFinder, threshold: float, folder: Path) -> None:
    examples = finder.examples
    # The folder gets shared, and a table's other columns or a file's path are no part of an example.
    shared = (replace(record, id=without_local_paths(record.id), source=None, meta=None) for record in examples.records)
    write_records(shared, folder / EXAMPLES)
    save_file({"examples": examples.vectors.cpu(), "negatives": finder.negatives.cpu().clone()}, folder / VECTORS)
    settings = {"threshold": float(threshold), "symmetric": examples.symmetric, "digest": _digest(folder / EXAMPLES)}
    (folder / EXTRACTOR).write_text(json.dumps(settings, indent=2) + "\n")


def load_examples(runner: Runner, names: NameMatcher | None) -> tuple[ExampleFinder, float] | None:
    """The examples and the threshold saved with the runner's model, if any were."""
    name = runner.model.name_or_path
    if (settings_file := runner.model.checkpoint_file(EXTRACTOR)) is None:
        return None
    records_file, vectors_file = map(runner.model.checkpoint_file, (EXAMPLES, VECTORS))
    if records_file is None or vectors_file is None:
        raise InputError(f"{name} lacks {EXAMPLES} or {VECTORS}. Copy or download the whole extractor again.")
    with loading(name):
        settings, vectors = json.loads(settings_file.read_bytes()), load_file(vectors_file)
        digest, symmetric, threshold = settings["digest"], settings["symmetric"], settings["threshold"]
    records = list(read_records(records_file, strict=True))
    if digest == _digest(records_file):  # or the user has edited the examples
        examples = ExampleSet(runner, records, symmetric, vectors.get("examples"))
        if not examples.is_stale():
            return ExampleFinder(examples, names, vectors.get("negatives")), threshold
    return ExampleFinder(ExampleSet(runner, records, symmetric), names), threshold


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
