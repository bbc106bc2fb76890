"""Training a factor graph: SampleRank, a batch of chains at a time."""

import logging
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch

from hfre.data.bags.ragged import ranges
from hfre.data.bags.splits import BagSplits
from hfre.errors import InputError
from hfre.evaluation.bags import development_scores, evaluate_bags
from hfre.models.factor_graph.config import FactorGraphConfig, Supervision
from hfre.models.factor_graph.model import FactorGraphModel
from hfre.nn.devices import pick_device
from hfre.parallel import process_count
from hfre.processing.features import Features
from hfre.training.loop import batches_per_step, begin, train
from hfre.training.recipe import Batch, Batches, Recipe
from hfre.training.settings import Settings

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class FactorGraphSettings(Settings):
    supervision: Supervision = "at-least-once"
    """How many sentences of a related pair are taken to state the relation: one or more, most (`joint`), or all."""
    batch_size: int | None = None
    """Bags whose updates are applied together."""
    bag_size: int = 8
    """A larger bag gives a new sample of this many sentences in each epoch."""
    sweeps: int = 5
    """How often a chain visits each sentence of its bag."""
    margin: float | None = None
    """The lead that SampleRank asks of the better state, for each point of truth. The paper's is 0."""
    max_features: int = 100_000
    """If the data has more features, the rarest get no weights."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("batch_size", "bag_size", "sweeps", "max_features")
        FactorGraphConfig(supervision=self.supervision)  # refuses a misspelt one before the data is read
        if self.margin is not None and not 0 <= self.margin < math.inf:
            raise InputError(f"--margin is {self.margin}. It must be 0 or above.")
        if self.preset == "paper":
            self.fill(batch_size=1, margin=0.0, learning_rate=1.0)
        self.fill(batch_size=128, margin=3.0, learning_rate=0.05)


def train_factor_graph(
    data: Any, *, dev: Any = None, test: Any = None, format: str | None = None, **options: Any
) -> FactorGraphModel:
    """Train a factor graph on distantly labelled `data`. `options` are the fields of `FactorGraphSettings`.

    Without `dev`, a tenth of the pairs choose the round and the threshold. The pairs of `test` are removed from
    training, and scored once at the end.
    """
    settings = FactorGraphSettings.from_keywords(options)
    destination = pick_device(settings.device)
    settings.prefer_device("cpu")  # the chains run there, so a GPU would only be waited for
    begin(settings)
    splits = BagSplits.read(data, dev, test, format)
    recipe = SampleRank(splits, settings)
    recipe.model.config.affirmative_relations = splits.train.affirmative_relations
    score_test = None if splits.test is None else lambda: evaluate_bags(recipe.model, splits.test)
    return cast(FactorGraphModel, train(recipe, settings, splits.summary(), score_test).to(destination))


class SampleRank(Recipe):
    """A round is an epoch: one chain for each label of each bag."""

    model: FactorGraphModel
    metric = "average_precision"
    max_grad_norm = None

    def __init__(self, splits: BagSplits, settings: FactorGraphSettings) -> None:
        self.train, self.dev, self.settings, self.state = splits.train, splits.dev, settings, {}
        features = Features.of(self.train.instances)
        known = features.commonest(self.train.bag_of, settings.max_features)
        self.features, self.dev_features = features.only(known), Features.of(self.dev.instances)
        options = {name: getattr(settings, name) for name in ("supervision", "sweeps", "seed")}
        self.model = FactorGraphModel.from_features(
            known, self.train.relations, margin=float(settings.margin or 0), **options
        )
        self.chains = np.argwhere(self.train.labels)  # [chains, 2]: a bag and a label
        self.batch_size = cast(int, settings.batch_size)
        per_epoch = math.ceil(len(self.chains) / self.batch_size)
        self.rounds = settings.epochs or 10
        self.total_batches = self.rounds * per_epoch
        if settings.steps:
            self.total_batches = settings.steps * batches_per_step(settings)
            self.rounds = math.ceil(self.total_batches / per_epoch)
        if large := (self.train.sizes > settings.bag_size).sum():
            log.info("%d bags have over %d sentences, and give a new sample in each epoch.", large, settings.bag_size)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        # GPUs cannot share sparse gradients among processes.
        self.model.mention_weights.sparse = self.model.relation_weights.sparse = process_count() == 1
        rate = cast(float, self.settings.learning_rate)
        if self.settings.preset == "paper":
            return [torch.optim.SGD(self.model.parameters(), rate)]
        if not torch.sparse.check_sparse_tensor_invariants.is_enabled():
            torch.sparse.check_sparse_tensor_invariants.disable()  # or Adagrad warns that nobody has chosen
        return [torch.optim.Adagrad(self.model.parameters(), rate, eps=1 / self.batch_size)]

    def rate(self, progress: float) -> float:
        return 1.0 if self.settings.preset == "paper" else 1 - progress

    def batches(self, round_index: int) -> Batches:
        rng = np.random.default_rng([self.settings.seed, round_index])
        shuffled = self.train.shuffled(rng.random)
        starts, sizes = self.train.starts, self.train.sizes.clip(max=self.settings.bag_size)

        def collate(chains: np.ndarray) -> Batch:
            bags, labels = chains.T
            features = self.features[shuffled[ranges(starts[bags], sizes[bags])]]
            return features.batch(sizes[bags]) | {"labels": torch.tensor(labels)}

        plans = np.array_split(rng.permutation(self.chains), math.ceil(len(self.chains) / self.batch_size))
        return Batches(plans[: self.total_batches - round_index * len(plans)], collate)

    def validate(self, round_index: int) -> dict[str, float]:
        return development_scores(self.model.score_features(self.dev_features, self.dev.sizes), self.dev)
