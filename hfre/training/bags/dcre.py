"""DCRE (Shang et al. 2020): find the noisy sentences of each bag, and give them new labels by deep clustering."""

import logging

import torch
from torch import Tensor

from hfre.nn.segments import Segments
from hfre.records import NA
from hfre.training.bags.recipe import BagRecipe, Plan
from hfre.training.recipe import Batch, Batches

log = logging.getLogger(__name__)

EVEN_SHARE = 0.5  # by default, a sentence is noisy below this part of 1 / (the size of its bag)
SAMPLE_PER_RELATION = 64
CENTRE_STEPS, CENTRE_RATE, STEPS_PER_TARGET = 20, 0.02, 10


def find_noise(logits: Tensor, labels: Tensor, bags: Segments, threshold: float | None) -> tuple[Tensor, Tensor]:
    """Which sentences are valid for each relation [sentences, relations], and which are noisy [sentences].

    `labels` is boolean, [bags, relations]. In a bag with several labels, a noisy sentence is noisy for all of them.
    """
    own = bags.spread(labels)
    valid = own & (bags.hardmax(logits) > 0)
    limit = EVEN_SHARE / bags.spread(bags.sizes)[:, None] if threshold is None else threshold
    return valid, ((bags.softmax(logits) < limit) | ~own).all(1) & ~valid.any(1)


def soft_assignment(points: Tensor, centres: Tensor) -> Tensor:
    """q [points, clusters], by Student's t kernel."""
    squared = points.square().sum(1, keepdim=True) - 2 * points @ centres.T + centres.square().sum(1)
    kernel = 1 / (1 + squared.clamp(min=0))
    return kernel / kernel.sum(1, keepdim=True)


def target_distribution(assignment: Tensor) -> Tensor:
    """p [points, clusters]: q squared, over the weight of its cluster in the whole sample. It has no gradient."""
    sharpened = (assignment.square() / assignment.sum(0)).detach()
    return sharpened / sharpened.sum(1, keepdim=True)


def fit_centres(points: Tensor, labels: Tensor, count: int) -> Tensor:
    """Centres [count, width] that start from k-means and descend KL(P‖Q). Centre k is the one matched to label k."""
    from sklearn.cluster import KMeans

    distinct, repeats = points.unique(dim=0, return_counts=True)
    means = torch.stack([points[labels == label].mean(0) for label in range(count)])
    if len(distinct) <= count:  # too few to cluster
        return means
    start = KMeans(count, init=means.numpy(), n_init=1, max_iter=20).fit(
        distinct.numpy(), sample_weight=repeats.numpy()
    )
    centres = torch.from_numpy(start.cluster_centers_).requires_grad_()
    optimizer = torch.optim.Adam([centres], CENTRE_RATE)
    for step in range(CENTRE_STEPS):
        assignment = soft_assignment(points, centres)
        if step % STEPS_PER_TARGET == 0:
            target = target_distribution(assignment)
        optimizer.zero_grad()
        torch.nn.functional.kl_div(assignment.log(), target, reduction="batchmean").backward()
        optimizer.step()
    return match_clusters(centres.detach(), points, labels)


def match_clusters(centres: Tensor, points: Tensor, labels: Tensor) -> Tensor:
    """`centres`, reordered so that as many points as possible are near the centre that has their label's number."""
    from scipy.optimize import linear_sum_assignment

    agreement = torch.zeros(len(centres), len(centres)).index_add(0, labels, soft_assignment(points, centres))
    return centres[linear_sum_assignment(agreement, maximize=True)[1]]


def vote(logits: Tensor, valid: Tensor, noisy: Tensor, clusterings: int) -> tuple[Tensor, Tensor]:
    """The relation that most clusterings give each noisy sentence, and its mean q. Both are [noisy sentences].

    Each clustering sees an equal number of valid sentences from every relation that has at least two.
    """
    relations = (valid.sum(0) >= 2).nonzero()[:, 0]
    members = [valid[:, relation].nonzero()[:, 0] for relation in relations]
    labels = torch.arange(len(relations)).repeat_interleave(SAMPLE_PER_RELATION)
    points = logits[noisy]
    votes, mean = torch.zeros(2, len(points), len(relations))
    for _ in range(clusterings):
        sample = torch.cat([rows[torch.randint(len(rows), (SAMPLE_PER_RELATION,))] for rows in members])
        assignment = soft_assignment(points, fit_centres(logits[sample], labels, len(relations)))
        votes += torch.nn.functional.one_hot(assignment.argmax(1), len(relations))
        mean += assignment / clusterings
    winners = (votes + mean / 2).argmax(1)  # q breaks a tied vote
    return relations[winners], mean.gather(1, winners[:, None])[:, 0]


class DcreRecipe(BagRecipe):
    """After pre-training, each round begins by relabelling. That depends on the model alone, so it needs no state."""

    repairs_labels = True
    repairs: dict[str, Tensor]

    def batches(self, round_index: int) -> Batches:
        self.repairs = self.relabel() if round_index >= self.pretraining_rounds else {}
        return super().batches(round_index)

    def collate(self, plan: Plan) -> Batch:
        return super().collate(plan) | {name: values[plan.sentences] for name, values in self.repairs.items()}

    def relabel(self) -> dict[str, Tensor]:
        (logits,) = self.read_training_sentences(lambda reading: [reading.logits])
        labels, bags = torch.from_numpy(self.bags.labels), Segments.of(torch.from_numpy(self.bags.sizes), len(logits))
        valid, noisy = find_noise(logits, labels, bags, self.settings.noise_threshold)
        noisy &= bags.spread(torch.from_numpy(self.bags.related))

        new_labels, weights = torch.zeros(len(logits), dtype=torch.long), torch.zeros(len(logits))
        if noisy.any() and (valid.sum(0) >= 2).sum() >= 2:
            new_labels[noisy], weights[noisy] = vote(logits, valid, noisy, self.settings.clusterings)
        voted = weights > 0
        removed = voted & (new_labels == self.bags.relations.index(NA))
        relabelled = voted & ~removed & ~labels[bags.owners, new_labels]
        message = "%d sentences are noisy: %d are relabelled, %d are removed as NA, and the rest are ignored."
        log.info(message, noisy.sum(), relabelled.sum(), removed.sum())
        return {"new_labels": new_labels, "new_label_weights": self.settings.relabel_weight * weights * relabelled}
