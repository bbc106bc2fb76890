"""The noise model, on judges that are made up to fit it."""

import numpy as np
import pytest
from scipy.special import softmax

from hfre.extraction.audit.verdicts import Judge, chance_of_label, discounted, verdicts


def world(noise, count=4000, relations=8):
    """Logits that give the true relation's probability, and labels of which a share are drawn from other relations."""
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, (count, relations))
    true = (softmax(logits, 1).cumsum(1) < rng.random((count, 1))).sum(1)
    labels = np.where(rng.random(count) < noise, (true + rng.integers(1, relations, count)) % relations, true)
    return np.column_stack([logits, np.full(count, -1e4)]), labels, true  # the last column is NA


@pytest.mark.parametrize("noise", [0.05, 0.4])
def test_a_judge_finds_its_temperature_and_the_noise_rate(noise):
    logits, labels, _ = world(noise)
    judge = Judge.fit(logits / 2, labels, doubt=0.5)
    assert judge.noise == pytest.approx(noise, abs=0.03)
    assert judge.logits[0, 0] == pytest.approx(logits[0, 0], rel=0.15)


def test_scores_are_probabilities():
    logits, labels, true = world(0.3)
    silent = Judge(np.zeros_like(logits), 0.3)
    scores, others = verdicts(Judge.fit(logits, labels, 0.3), silent, labels, 0.5, np.ones(len(labels)), na=8)
    for low in (0.0, 0.2, 0.4, 0.6, 0.8):
        band = (low <= scores) & (scores < low + 0.2)
        assert (labels == true)[band].mean() == pytest.approx(scores[band].mean(), abs=0.08)
    assert (others != labels).all()


def test_one_verdict_by_hand():
    # Three equally common relations, so a wrong label is a given one half of the time.
    labels, model = np.arange(3), Judge(np.log([[0.1, 0.6, 0.1, 0.2]] * 3), noise=0.25)
    scores, others = verdicts(model, Judge(np.zeros((3, 4)), 0.25), labels, 0.5, np.ones(3), na=3)
    assert chance_of_label(labels) == pytest.approx(0.5)
    noise = (3 * 0.25 + 2) / (3 + 4)
    assert scores[0] == pytest.approx(0.1 / (0.1 + 0.2 + noise / (1 - noise) * 0.5 * 0.7))
    assert others.tolist() == [1, 3, 1]


def test_memorising_caps_agreement_and_leaves_disagreement():
    assert discounted(np.array([30.0, 0.0, -30.0]), 0.5) == pytest.approx([np.log(2), 0, -30])
    assert discounted(np.array([5.0]), 0.0) == pytest.approx([5.0])
