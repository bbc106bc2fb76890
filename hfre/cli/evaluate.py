from typing import Annotated, Literal

from cyclopts import Group, Parameter

from hfre.cli.report import print_scores
from hfre.errors import InputError
from hfre.extraction import evaluate as evaluating
from hfre.nn.devices import Precision

_FEW_SHOT = Parameter(group=Group("Few-shot models"))
_BAGS = Parameter(group=Group("Bag models and factor graphs"))


def evaluate(
    model: str,
    /,
    *data: str,
    splits: Annotated[str | None, _FEW_SHOT] = None,
    part: Annotated[Literal["train", "dev", "test"] | None, _FEW_SHOT] = None,
    ways: Annotated[int | None, _FEW_SHOT] = None,
    shots: Annotated[int | None, _FEW_SHOT] = None,
    episodes: Annotated[int | None, _FEW_SHOT] = None,
    unrelated: Annotated[float | None, _FEW_SHOT] = None,
    examples: Annotated[str | None, _FEW_SHOT] = None,
    per_relation: Annotated[bool, _BAGS] = False,
    one_two_all: Annotated[bool, _BAGS] = False,
    plot: Annotated[str | None, _BAGS] = None,
    compare: Annotated[list[str] | None, _BAGS] = None,
    overwrite: Annotated[bool, _BAGS] = False,
    threshold: float | None = None,
    seed: int | None = None,
    format: str | None = None,
    device: str | None = None,
    precision: Precision = "auto",
    json: bool = False,
) -> None:
    """Score a model on labelled data.

    Parameters
    ----------
    model
        A checkpoint's folder or Hub name, or `bundled`.
    data
        Labelled files, in any format that hfre reads.
    splits
        FILE:NAME, a split of the relations.
    part
        The part of the split to score. The default is test.
    ways
        Relations in an episode. The default is 5.
    shots
        Examples of each. The default is 5.
    episodes
        The default is 3000.
    unrelated
        The share of queries from relations outside the episode. With some, the threshold applies.
    examples
        Draw no episodes, but score what `extract` finds with these examples. A saved extractor brings its own.
    per_relation
        Add a row of scores for each relation.
    one_two_all
        Also score pairs from one, two and all of their sentences.
    plot
        An image file for the precision-recall curve. It needs `pip install ".[plot]"`.
    compare
        Other checkpoints to score on the same data and draw on the same chart.
    overwrite
        Replace the plot if it exists.
    threshold
        The score from which a triple counts. The default is the checkpoint's.
    seed
        For the episodes, or the sentences drawn.
    format
        The format of the files, if it is not to be recognised from their content.
    device
        By default the GPU, if there is one.
    precision
        `auto` is the fastest that the device has hardware for.
    json
        Print one JSON object.
    """
    options = {name: value for name, value in locals().items() if value is not None and value is not False}
    for name in ("model", "data", "json"):
        options.pop(name, None)
    if not data:
        raise InputError("Name the labelled data: hfre evaluate MODEL DATA.")
    print_scores(evaluating.evaluate(model, list(data), **options), json)
