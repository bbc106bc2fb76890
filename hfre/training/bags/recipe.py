"""Training on bags: how an epoch is drawn and batched, and what it is optimised and judged by."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np
import torch

from hfre.data.bags.ragged import ranges, runs, starts_of
from hfre.data.bags.splits import BagSplits
from hfre.data.bags.table import Bags
from hfre.evaluation.bags import blocks, development_scores
from hfre.models.bag.model import BagRelationModel, Keep
from hfre.nn.backbone import freeze_below
from hfre.parallel import shared_map
from hfre.processing.bags import label_ids
from hfre.training.bags.settings import BagSettings
from hfre.training.loop import batches_per_step
from hfre.training.recipe import Batch, Batches, Recipe

log = logging.getLogger(__name__)

BAG_SHARE = 4  # a batch has room for at least this many bags
BATCHES_PER_POOL = 16  # padded bags are sorted by length within pools, which keeps batches random and padding low
ENOUGH_DEV_FACTS = 100
ENOUGH_REVERSED = 0.05
REVERSED_SENTENCES = 2  # enough to teach a pair's direction
MIN_BATCHES = 16  # a small corpus gets smaller batches


class Plan(NamedTuple):
    """A batch: its bags, how many sentences each brings, and those sentences."""

    bags: np.ndarray
    sizes: np.ndarray
    sentences: np.ndarray


class BagRecipe(Recipe):
    """A round is an epoch."""

    model: BagRelationModel
    settings: Any  # `BagSettings`, with no option left at None
    metric = "average_precision"
    repairs_labels = False

    def __init__(self, model: BagRelationModel, splits: BagSplits, settings: BagSettings) -> None:
        self.model, self.settings, self.state = model, settings, {}
        self.dev, self.collator = splits.dev, model.collator
        self.bags, self.chances = self._drawable(splits)
        self.tokens = self.collator.tokenize(self.bags.instances)
        self.dev_tokens = self.collator.tokenize(self.dev.instances) if self.dev.facts.any() else None
        if settings.frozen_layers:
            freeze_below(model.encoder, settings.frozen_layers)
        self.adadelta = settings.preset == "paper" and settings.is_word_level
        self.max_grad_norm = None if settings.is_word_level else 1.0
        self._fit_schedule(len(splits.train))
        bag_tokens = np.add.reduceat(self.tokens.lengths, self.bags.starts)
        if large := int(((bag_tokens > self.settings.batch_tokens // BAG_SHARE) & (self.bags.sizes > 1)).sum()):
            log.warning("%d bags need over a quarter of --batch-tokens, so each epoch draws a new part of them.", large)
        if self.repairs_labels and self.rounds == 1:
            log.warning("With one epoch, the head %r only pre-trains. Give it two or more.", settings.head)

    def _drawable(self, splits: BagSplits) -> tuple[Bags, np.ndarray]:
        """The bags that an epoch draws from, and each one's chance."""
        settings, bags, related = self.settings, splits.train, splits.train.related
        if settings.keep_na < 1:
            log.warning("Each epoch draws %.0f%% of the %d NA bags.", 100 * settings.keep_na, (~related).sum())
        # Data with reversed pairs of its own, as `align` writes them, knows better which relations run one way.
        if settings.reversed_na is None:
            settings.reversed_na = 0.0 if bags.reversed_share >= ENOUGH_REVERSED else 0.3
        if settings.reversed_na:
            held_out = splits.dev.pairs + (splits.test.pairs if splits.test else [])
            bags = bags.with_reverses(held_out, REVERSED_SENTENCES)
            message = "Each epoch reads %.0f%% of %d related pairs the other way round, as NA."
            log.info(message, 100 * settings.reversed_na, len(bags) - len(related))
        chances = np.full(len(bags), float(settings.reversed_na))
        chances[: len(related)] = np.where(related, 1, settings.keep_na)
        return bags, chances

    def _fit_schedule(self, bags: int) -> None:
        settings = self.settings
        settings.fill(batch_size=int(np.clip(bags // MIN_BATCHES, 2, 64 if settings.is_word_level else 32)))
        if not settings.is_word_level:  # wider encoders need smaller steps
            settings.fill(learning_rate=1e-4 * (384 / self.model.config.text_config.hidden_size) ** 1.5)
        steps_per_epoch = math.ceil(len(self._epoch()) / batches_per_step(settings))
        if settings.steps is None:
            steps, fewest, most = (1500, 8, 40) if settings.is_word_level else (300, 4, 15)
            settings.fill(epochs=int(np.clip(math.ceil(steps / steps_per_epoch), fewest, most)))
        self.rounds = settings.epochs or math.ceil(settings.steps / steps_per_epoch)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        model, rate = self.model, self.settings.learning_rate
        if self.adadelta:
            return [torch.optim.Adadelta(model.parameters(), rate, rho=0.95, eps=1e-6, foreach=True)]
        # Pre-trained weights move more slowly than new ones.
        if self.settings.is_word_level:
            apart, factor = [model.get_input_embeddings().weight], 0.2 if self.settings.vectors else 1
        else:
            apart, factor = list(model.head.parameters()), 10
        rest = [weight for weight in model.parameters() if not any(weight is other for other in apart)]
        groups: list[dict[str, Any]] = [{"params": rest}, {"params": apart, "lr": factor * rate}]
        return [torch.optim.AdamW(groups, rate, fused=True)]

    def rate(self, progress: float) -> float:
        return 1.0 if self.adadelta else super().rate(progress)

    def batches(self, round_index: int) -> Batches:
        plans = self._epoch()
        if (steps := self.settings.steps) is not None:
            count = len(range(round_index, steps, self.rounds)) * batches_per_step(self.settings)
            plans = [plans[index % len(plans)] for index in range(count)]
        return Batches(plans, self.collate)

    def collate(self, plan: Plan) -> Batch:
        tokens = self.tokens.take(plan.sentences)
        if self.settings.word_dropout:
            self.collator.hide_words(tokens, self.settings.word_dropout)
        return self.collator.batch(tokens, plan.sizes, shuffle=True) | {
            "labels": label_ids(self.bags.labels[plan.bags])
        }

    def validate(self, round_index: int) -> dict[str, float]:
        if self.dev_tokens is None or round_index < self.first_candidate:
            return {}
        tokens, sizes, precision = self.dev_tokens, self.dev.sizes, self.settings.precision
        parts = shared_map(
            lambda at: self.model.score_tokens(tokens.take(at[1]), sizes[at[0]], precision), blocks(sizes)
        )
        return development_scores(np.concatenate(parts), self.dev)

    def read_training_sentences(self, keep: Keep) -> list[torch.Tensor]:
        """What `keep` takes from the present model's reading of every training sentence."""
        tokens = self.tokens
        parts = shared_map(
            lambda at: self.model.read_rows(tokens.take(at[1]), keep, self.settings.precision), blocks(self.bags.sizes)
        )
        return [torch.cat(columns) for columns in zip(*parts, strict=True)]

    @property
    def pretraining_rounds(self) -> int:
        """The rounds before a repair head begins. Given two rounds, each phase has at least one."""
        return max(1, min(round(self.settings.pretraining * self.rounds), self.rounds - 1))

    @property
    def first_candidate(self) -> int:
        """The first round that may be kept: not pre-training, nor one that a few development facts favour by luck."""
        repairing = self.pretraining_rounds if self.repairs_labels else 0
        settled = 2 * self.rounds // 3 if self.dev.facts.sum() < ENOUGH_DEV_FACTS else 0
        return min(max(repairing, settled), self.rounds - 1)

    def _epoch(self) -> list[Plan]:
        settings, lengths = self.settings, self.tokens.lengths
        order = np.random.permutation(np.flatnonzero(np.random.random(len(self.bags)) < self.chances))
        sentences, sizes = self._sample_sentences()
        starts = starts_of(sizes)
        costs = np.add.reduceat(lengths[sentences], starts)
        if not self.model.config.is_convolutional:
            longest = np.maximum.reduceat(lengths[sentences], starts)
            costs, longest = (costs, costs) if settings.head == "passage" else (longest * sizes, longest)
            pools = np.arange(len(order)) // (BATCHES_PER_POOL * settings.batch_size)
            order = order[np.lexsort([longest[order], pools])]
        groups = [order[run] for run in runs(costs[order], settings.batch_tokens, settings.batch_size)]
        np.random.shuffle(groups)
        return [Plan(bags, sizes[bags], sentences[ranges(starts[bags], sizes[bags])]) for bags in groups]

    def _sample_sentences(self) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's sentences in a random order, as many as fit its share of a batch, and how many those are."""
        bags, bag_of = self.bags, self.bags.bag_of
        shuffled = bags.shuffled(np.random.random)
        lengths = self.tokens.lengths[shuffled]
        before = starts_of(lengths)
        kept = before - before[bags.starts][bag_of] + lengths <= self.settings.batch_tokens // BAG_SHARE
        kept[bags.starts] = True
        return shuffled[kept], np.bincount(bag_of[kept])
