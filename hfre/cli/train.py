from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated

from cyclopts import Parameter

from hfre.cli.report import print_training_result
from hfre.errors import InputError
from hfre.models import HfreModel
from hfre.training.bags.settings import BagSettings
from hfre.training.bags.train import train_bags
from hfre.training.factor_graph import FactorGraphSettings, train_factor_graph
from hfre.training.fewshot.settings import FewShotSettings
from hfre.training.fewshot.train import train_fewshot
from hfre.training.settings import Settings

_FLAT = Parameter(name="*")


@dataclass(kw_only=True)
class Files:
    train: list[str] | None = None
    """Labelled files, in any format that hfre reads."""
    dev: list[str] | None = None
    """Files that choose the checkpoint and the threshold. By default they are cut from the training data."""
    test: list[str] | None = None
    """Files to score once at the end. Their pairs are removed from training."""
    format: str | None = None
    """The format of the files, if it is not to be recognised from their content."""


_Files = Annotated[Files | None, _FLAT]


def fewshot(*, files: _Files = None, settings: Annotated[FewShotSettings | None, _FLAT] = None) -> None:
    """Train a model that extracts new relations from a few examples."""
    _train(train_fewshot, files, settings)


def bags(*, files: _Files = None, settings: Annotated[BagSettings | None, _FLAT] = None) -> None:
    """Train a neural model on distant labels."""
    _train(train_bags, files, settings)


def factor_graph(*, files: _Files = None, settings: Annotated[FactorGraphSettings | None, _FLAT] = None) -> None:
    """Train a factor graph on distant labels. It takes seconds on a CPU, and downloads nothing."""
    _train(train_factor_graph, files, settings)


def _train(train: Callable[..., HfreModel], files: Files | None, settings: Settings | None) -> None:
    if files is None or not files.train:
        raise InputError("Name the labelled data, with --train FILE.")
    if settings is None or settings.out is None:
        raise InputError("Name the folder to save the model in, with --out DIR.")
    model = train(files.train, dev=files.dev, test=files.test, format=files.format, **asdict(settings))
    print_training_result(model.config.training)
