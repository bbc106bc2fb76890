"""The model card that every save writes. It names relations and counts, and quotes none of the user's sentences."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from hfre.files import CONFIG, PathLike, expanded
from hfre.hub.checkpoint import CARD, EXAMPLES, EXTRACTOR
from hfre.records import NA

MARKER = "<!-- hfre writes this card again on every save. Delete this line to keep your own changes. -->"
PLACEHOLDER = '"path/to/this/folder"'

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SPLITS = {"dev": "validation", "test": "test"}

# What each method does, and the paper that it follows.
_METHODS = {
    "span": ("scores spans and pairs of spans against the examples of each relation", None),
    "mpe": ("tags entities with a CRF and matches them to multi-prototype embeddings", "Yu et al., 2020"),
    "mil": ("learns from the most likely sentence about each pair", "Zeng et al., 2015"),
    "att": ("weighs the sentences about each pair by attention", "Lin et al., 2016"),
    "avg": ("averages the sentences about each pair", None),
    "passage": ("reads the sentences about each pair as one passage", "Rathore et al., 2022"),
    "dcre": ("relabels noisy sentences by deep clustering", "Shang et al., 2020"),
    "adversarial": ("sorts sure from doubtful sentences by adversarial training", "Han et al., 2018"),
    "hfre-factor-graph": ("is a factor graph over lexical features, trained by SampleRank", "Riedel et al., 2010"),
}


def write_card(folder: PathLike, destination: PathLike | None = None) -> None:
    """Describe the model or the extractor in `folder`, from its files alone.

    `destination` is where those files are about to move. A README there that hfre did not write is kept.
    """
    folder = Path(folder)
    present = expanded(destination or folder) / CARD
    if present.exists() and not is_generated(present.read_bytes()):
        (folder / CARD).write_bytes(present.read_bytes())
        return
    config = json.loads((folder / CONFIG).read_bytes())
    extractor = json.loads((folder / EXTRACTOR).read_bytes()) if (folder / EXTRACTOR).exists() else None
    training = config.get("training") or {}
    method = config.get("method") or config.get("head") or config["model_type"]
    encoder = (config.get("text_config") or {}).get("_name_or_path") or config.get("encoder")
    results = {part: _scores(training.get(part) or {}) for part in _SPLITS}
    base_model = encoder if config.get("text_config") and _is_on_hub(encoder) else None
    metadata = ModelCardData(
        library_name="hfre",
        base_model=base_model,
        tags=["hfre", "relation-extraction", "few-shot" if "method" in config else "distant-supervision", method],
        model_name=f"hfre-{method.removeprefix('hfre-')}",
        eval_results=[_result(part, *score) for part, scores in results.items() for score in scores.items()] or None,
    )
    summary, paper = _METHODS.get(method, ("extracts relations", None))
    environment = Environment(
        loader=PackageLoader("hfre.hub", "."), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["code"] = _code
    card = environment.get_template("card.md.jinja").render(
        metadata=metadata.to_yaml(),
        marker=MARKER,
        location=PLACEHOLDER,
        config=config,
        method=method,
        summary=summary,
        paper=paper,
        encoder=encoder,
        threshold=(extractor or config)["threshold"],
        examples=extractor and _examples_per_relation(folder / EXAMPLES),
        relations=[] if "method" in config else [name for name in config.get("id2label", {}).values() if name != NA],
        training=training,
        results=results,
        metrics=list(results["dev"] | results["test"]),
    )
    (folder / CARD).write_text(card, "utf-8")


def is_generated(card: bytes) -> bool:
    return MARKER.encode() in card


def naming_repository(card: str, repo_id: str) -> str:
    """The card with its usage snippet loading from the Hub."""
    return card.replace(PLACEHOLDER, f'"{repo_id}"')


def _is_on_hub(name: str | None) -> bool:
    return name is not None and _HUB_NAME.fullmatch(name) is not None and not Path(name).exists()


def _scores(figures: dict[str, Any]) -> dict[str, float]:
    """Counts, tables and the threshold stand among the figures too."""
    scores = {name: value for name, value in figures.items() if isinstance(value, float) and math.isfinite(value)}
    return {name: round(value, 4) for name, value in scores.items() if name != "threshold"}


def _result(part: str, metric: str, value: float) -> EvalResult:
    return EvalResult(
        task_type="relation-extraction",
        dataset_type="custom",
        dataset_name=f"The training run's {_SPLITS[part]} data",
        dataset_split=_SPLITS[part],
        metric_type=metric,
        metric_value=value,
    )


def _examples_per_relation(path: Path) -> Counter[str]:
    records = map(json.loads, path.read_bytes().splitlines())
    relations = (triple["relation"] for record in records for triple in record.get("triples") or ())
    return Counter(relation for relation in relations if relation != NA)


def _code(value: Any) -> str:
    """A Markdown code span that fits a table's cell, so that a user's text stays text."""
    text = " ".join(str(value).split()).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
