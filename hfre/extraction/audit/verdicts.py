"""From a model's scores and a second opinion to the probability that each label is right.

Both judges are read through one noise model: a sentence has a true relation, and with some probability its label is
another one, drawn at random. docs/audit.md gives the formulas.
"""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax, logit, logsumexp, softmax

log = logging.getLogger(__name__)

_USUAL_NOISE = 0.2  # where an estimate starts; a few dozen labels outweigh it
_WEIGHT = 0.7  # of each judge: they read the same words, so together they count for less than two
_LEAST_NOISE = 0.1  # mistakes that follow a pattern are learnt by both judges, so a low estimate is not believed
_ENOUGH_PAIRS = 15
_MOST_FITTED = 5000
_SHARPNESS = np.linspace(-3, 3, 61)
_NOISE_ODDS = np.linspace(-6, 1.5, 76)


@dataclass
class Judge:
    logits: np.ndarray
    """[labels, relations], at the temperature that best explains the labels."""
    noise: float
    """The share of the labels that look wrong."""

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, doubt: float) -> Self:
        """Weigh each temperature and noise rate of a grid by how well they explain `labels`.

        `doubt` is the standard deviation of the temperature's logarithm before any label is seen.
        """
        rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_FITTED]
        used, columns = np.unique(labels[rows], return_inverse=True)
        sample, chance = logits[rows][:, used], chance_of_label(labels)

        def explanations(sharpness: float, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The probability of each label as a right one, and as a wrong one."""
            own = softmax(sample * np.exp(sharpness), 1)[np.arange(len(rows)), columns]
            return (1 - noise) * own, noise * chance * (1 - own)

        weights = -((_SHARPNESS[:, None] / doubt) ** 2 + (_NOISE_ODDS - logit(_USUAL_NOISE)) ** 2 / 2) / 2
        for index, sharpness in enumerate(_SHARPNESS):
            weights[index] += np.log(np.add(*explanations(sharpness, expit(_NOISE_ODDS)[:, None]))).sum(1)
        weights = softmax(weights)
        sharpness = weights.sum(1) @ _SHARPNESS
        right, wrong = explanations(sharpness, expit(weights.sum(0) @ _NOISE_ODDS))
        return cls(logits * float(np.exp(sharpness)), np.mean(wrong / (right + wrong)) + 1e-9)

    def completed_by(self, other: "Judge", known: np.ndarray) -> Self:
        """This judge among the relations that the mask `known` picks, and `other` for all the rest."""
        logits = log_softmax(other.logits, 1)
        logits[:, known] = log_softmax(self.logits[:, known], 1) + logsumexp(logits[:, known], 1, keepdims=True)
        return replace(self, logits=logits)

    def leads(self, labels: np.ndarray) -> np.ndarray:
        """Whether each label is more probable than every other relation."""
        return self.logits[np.arange(len(labels)), labels] > _without(self.logits, labels).max(1)

    def evidence(self, labels: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """The log-ratio of each label's probability to that of the other relations, weighted by `exp(rivals)`."""
        own = self.logits[np.arange(len(labels)), labels]
        return own - logsumexp(_without(self.logits + rivals, labels), 1)


def chance_of_label(labels: np.ndarray) -> float:
    """How likely a wrong label is to be one given relation: one in the effective number of other relations."""
    shares = np.bincount(labels) / len(labels)
    return 1 / max(1.0, 1 / float(shares @ shares) - 1)


def discounted(evidence: np.ndarray, memorised: float) -> np.ndarray:
    """A model that has learnt a share of the wrong labels proves little by agreeing, and as much as ever by not."""
    return np.minimum(evidence, -np.logaddexp(np.log(memorised + 1e-12), np.log1p(-memorised) - evidence))


def verdicts(
    model: Judge, second: Judge, labels: np.ndarray, size: float, pairs: np.ndarray, na: int
) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each label is right, and the most probable other relation.

    `size` is how much data the second opinion had, as a share of all that the two judges had. `pairs` [labels] counts
    the pairs that it had for each label's relation.
    """
    log.info("The model doubts %.0f%% of the labels, a held-out check %.0f%%.", 100 * model.noise, 100 * second.noise)
    # Noise that the second opinion finds and the model does not is noise that the model has learnt.
    # With few pairs, though, the second opinion's own mistakes pass for noise.
    noise = model.noise + np.mean(pairs**2 / (pairs**2 + _ENOUGH_PAIRS**2)) * max(0, second.noise - model.noise)
    memorised = 1 - model.noise / noise
    prior = -logit(max((noise * len(labels) + 2) / (len(labels) + 4), _LEAST_NOISE))  # even odds for very few

    # The second opinion has full say on a relation once it finds half of its labels, and none if it finds none.
    counts = np.bincount(labels, minlength=model.logits.shape[1])
    found = np.bincount(labels, second.leads(labels))[labels] / (counts[labels] + 3)
    trust = max(min(1, 2 * size), memorised) * (2 * found).clip(max=1)
    own, other = 1 - (1 - _WEIGHT) * trust, _WEIGHT * trust

    # It was fitted as if all relations were equally common, so their real shares come in here.
    chance = np.log(chance_of_label(labels))
    commonness = np.where(counts > 0, logit(counts / (len(labels) + 1)), chance).astype(np.float32)
    rivals = np.stack([np.full_like(commonness, chance), commonness])
    # A distant label says that the pair is related, not that this sentence says so: it is no evidence against NA.
    rivals[:, na] = max(prior, 0)
    odds = prior + own * discounted(model.evidence(labels, rivals[0]), memorised)
    odds += other * second.evidence(labels, rivals[1])
    pooled = own[:, None] * model.logits + other[:, None] * (second.logits + commonness)
    return expit(odds), _without(pooled, labels).argmax(1)


def _without(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits)
