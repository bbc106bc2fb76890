from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from hfre.cli.report import print_training_result
from hfre.errors import InputError
from hfre.training import factor_graph
from hfre.training.factor_graph import FactorGraphSettings


def train_factor_graph(
    *,
    train: list[str],
    dev: list[str] | None = None,
    test: list[str] | None = None,
    format: str | None = None,
    settings: Annotated[FactorGraphSettings | None, Parameter(name="*")] = None,
) -> None:
    """Train a factor graph on distant labels. It takes seconds on a CPU, and downloads nothing.

    Parameters
    ----------
    train
        Labelled files, in any format that hfre reads.
    dev
        Files that choose the round and the threshold. The default is a tenth of the training pairs.
    test
        Files to score once at the end. Their pairs are removed from training.
    format
        The format of the files, if it is not to be recognised from their content.
    """
    if settings is None or settings.out is None:
        raise InputError("Name the folder to save the model in, with --out DIR.")
    model = factor_graph.train_factor_graph(train, dev=dev, test=test, format=format, **asdict(settings))
    print_training_result(model.config.training)
