"""Instance-level adversarial training (Han et al. 2018): the confident set, and how it grows."""

import logging
from typing import cast

import torch
from torch import Tensor

from hfre.models.bag.repair_heads import AdversarialHead
from hfre.training.bags.recipe import BagRecipe, Plan
from hfre.training.recipe import Batch, Batches

log = logging.getLogger(__name__)


def promote(confident: Tensor, given: Tensor, beliefs: Tensor, confusion: Tensor, threshold: float) -> Tensor:
    """`confident`, with the other `given` labels that have a high D and whose C is in the upper half of theirs.

    `confusion` is [sentences], and the others are [sentences, relations].
    """
    doubtful = given & ~confident
    favoured = confusion >= confusion[doubtful.any(1)].nanmedian()
    return confident | (doubtful & favoured[:, None] & (beliefs >= threshold))


class AdversarialRecipe(BagRecipe):
    """`state["confident"]` [sentences, relations] marks the trusted labels. NA is never among them."""

    repairs_labels = True

    def batches(self, round_index: int) -> Batches:
        since = round_index - self.pretraining_rounds
        if since >= 0 and since % self.settings.promote_every == 0:
            self.update_confident_set()
        return super().batches(round_index)

    def collate(self, plan: Plan) -> Batch:
        return super().collate(plan) | {name: values[plan.sentences] for name, values in self.state.items()}

    def update_confident_set(self) -> None:
        head, settings = cast(AdversarialHead, self.model.head), self.settings
        beliefs, confusion = self.read_training_sentences(
            lambda reading: [reading.logits.sigmoid(), head.confusion(reading.vectors)]
        )
        given = torch.from_numpy(self.bags.facts[self.bags.bag_of])
        if "confident" in self.state:
            confident = promote(self.state["confident"], given, beliefs, confusion, settings.promote_threshold)
        else:
            confident = given & (beliefs >= settings.confident_threshold)
        self.state["confident"] = confident
        log.info("%d of %d sentence labels are in the confident set.", confident.sum(), given.sum())
