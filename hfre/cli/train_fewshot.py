from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from hfre.cli.report import print_training_result
from hfre.errors import InputError
from hfre.training import fewshot
from hfre.training.fewshot_settings import FewShotSettings


def train_fewshot(
    *,
    train: list[str],
    dev: list[str] | None = None,
    test: list[str] | None = None,
    format: str | None = None,
    settings: Annotated[FewShotSettings | None, Parameter(name="*")] = None,
) -> None:
    """Train a model that extracts new relations from a few examples.

    Parameters
    ----------
    train
        Labelled files, in any format that hfre reads.
    dev
        Files of other relations, which choose the round and the threshold. The default is a fifth of the relations.
    test
        Files to score once at the end. Their pairs are removed from training.
    format
        The format of the files, if it is not to be recognised from their content.
    """
    if settings is None or settings.out is None:
        raise InputError("Name the folder to save the model in, with --out DIR.")
    model = fewshot.train_fewshot(train, dev=dev, test=test, format=format, **asdict(settings))
    print_training_result(model.config.training)
