"""From a model's scores and a second opinion to the probability that each label is right.

Both judges are read through one noise model: a sentence has a true relation, and with some probability its label is
another one, drawn at random. docs/audit.md gives the formulas.
"""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

log = logging.getLogger(__name__)

NEVER = -1e4
"""The logit of a relation that a judge was not taught."""
USUAL_NOISE = 0.2
"""Where an estimate of the noise rate starts. A few dozen labels outweigh it."""
MODEL_WEIGHT, SECOND_WEIGHT = 0.5, 0.75  # the judges read the same words, so together they count for less than two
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
        sample, chance, rates = logits[rows][:, used], chance_of_label(labels), expit(_NOISE_ODDS)[:, None]
        weights = -((_SHARPNESS[:, None] / doubt) ** 2 + (_NOISE_ODDS - logit(USUAL_NOISE)) ** 2 / 2) / 2
        for index, sharpness in enumerate(_SHARPNESS if len(used) > 1 else ()):  # one relation alone shows nothing
            own = softmax(sample * np.exp(sharpness), 1)[np.arange(len(rows)), columns]
            weights[index] += np.log((1 - rates) * own + rates * chance * (1 - own)).sum(1)
        weights = softmax(weights)
        temperature = float(np.exp(-weights.sum(1) @ _SHARPNESS))
        return cls(logits / temperature, expit(weights.sum(0) @ _NOISE_ODDS))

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
    return 1 / max(1, 1 / (shares @ shares) - 1)


def discounted(evidence: np.ndarray, memorised: float) -> np.ndarray:
    """A model that has learnt a share of the wrong labels proves little by agreeing, and as much as ever by not."""
    return -np.logaddexp(np.log(memorised + 1e-12), np.log1p(-memorised) - evidence)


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
    memorised, prior = 1 - model.noise / noise, -logit(max(noise, _LEAST_NOISE))

    # The second opinion has full say on a relation once it finds half of its labels, and none if it finds none.
    counts = np.bincount(labels, minlength=model.logits.shape[1])
    found = np.bincount(labels, second.leads(labels))[labels] / (counts[labels] + 3)
    trust = max(min(1, 2 * size), memorised) * (2 * found).clip(max=1)
    own, other = 1 - (1 - MODEL_WEIGHT) * trust, SECOND_WEIGHT * trust

    # It was fitted as if all relations were equally common, so their real shares come in here.
    commonness = logit((counts + 0.5) / (counts + 0.5).sum()).astype(np.float32)
    rivals = np.stack([np.full_like(commonness, np.log(chance_of_label(labels))), commonness])
    # A distant label says that the pair is related, not that this sentence says so: it is no evidence against NA.
    rivals[:, na] = max(prior, 0)
    odds = prior + own * discounted(model.evidence(labels, rivals[0]), memorised)
    odds += other * second.evidence(labels, rivals[1])
    pooled = own[:, None] * model.logits + other[:, None] * (second.logits + commonness)
    return expit(odds), _without(pooled, labels).argmax(1)


def _without(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits)
