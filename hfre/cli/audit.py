from pathlib import Path
from typing import Any

from hfre.cli.report import print_scores
from hfre.extraction import audit as auditing
from hfre.nn.devices import Precision


def audit(
    model: str,
    data: list[str],
    /,
    *,
    out: Path | None = None,
    clean: Path | None = None,
    relabel: bool = False,
    review: Path | None = None,
    threshold: float = 0.5,
    entailment: str | None = None,
    json: bool = False,
    format: str | None = None,
    overwrite: bool = False,
    device: str | None = None,
    precision: Precision = "auto",
) -> None:
    """Score each label by its own sentence, flag the wrong ones, and print the noise per relation.

    Parameters
    ----------
    model
        A bag model or a factor graph: a folder or a Hub name.
    data
        Labelled files, in any format that hfre reads. They may be the model's own training data.
    out
        The records in order, each triple with score, noisy and suggested. `-` prints them instead of the table.
    clean
        Training data without the noisy triples.
    relabel
        In the cleaned data, give each noisy triple its suggested relation instead of dropping it.
    review
        A .csv, .tsv or .xlsx with a row for each triple, the worst first.
    threshold
        A triple that scores less is noisy.
    entailment
        An NLI model, to catch true facts that a text does not state: MoritzLaurer/deberta-v3-base-zeroshot-v2.0, say.
    json
        Print one JSON object instead of the table.
    format
        The format of the data, if it is not to be recognised from its content.
    overwrite
        Replace files that exist.
    device
        Such as cpu or cuda. The default is the GPU, if there is one.
    precision
        `auto` is the fastest precision that the device has hardware for.
    """
    files: dict[str, Any] = {"out": out, "clean": clean, "review": review}
    options: dict[str, Any] = {"relabel": relabel, "threshold": threshold, "format": format, "overwrite": overwrite}
    options |= {"entailment": entailment, "device": device, "precision": precision}
    rows = auditing.audit(model, data, **files, **options).per_relation()
    if Path("-") not in files.values():
        totals = {name: sum(row[name] for row in rows.values()) for name in ("labels", "noisy")}
        print_scores(totals | {"per_relation": rows}, json)
