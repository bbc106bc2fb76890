from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from hfre.cli.report import print_training_result
from hfre.errors import InputError
from hfre.training import bags
from hfre.training.bag_settings import BagSettings


def train_bags(
    *,
    train: list[str],
    dev: list[str] | None = None,
    test: list[str] | None = None,
    format: str | None = None,
    settings: Annotated[BagSettings | None, Parameter(name="*")] = None,
) -> None:
    """Train a neural model on distant labels.

    Parameters
    ----------
    train
        Labelled files, in any format that hfre reads.
    dev
        Files that choose the epoch and the threshold. The default is a tenth of the training pairs.
    test
        Files to score once at the end. Their pairs are removed from training.
    format
        The format of the files, if it is not to be recognised from their content.
    """
    if settings is None or settings.out is None:
        raise InputError("Name the folder to save the model in, with --out DIR.")
    model = bags.train_bags(train, dev=dev, test=test, format=format, **asdict(settings))
    print_training_result(model.config.training)
