import numpy as np
import pytest
from sklearn import metrics

from hfre.metrics.held_out import Ranking, at_threshold, held_out


def random_case(seed, levels=None):
    rng = np.random.default_rng(seed)
    gold = rng.random((70, 5)) < 0.15
    scores = (rng.random(gold.shape) + 0.5 * gold * rng.random(gold.shape)) / 1.5
    return (scores if levels is None else np.round(scores * levels) / levels), gold


@pytest.mark.parametrize("seed", range(6))
def test_every_metric_matches_a_walk_down_the_ranking(seed):
    scores, gold = random_case(seed)
    right = gold.ravel()[np.argsort(-scores.ravel())].cumsum()
    precision, recall = right / np.arange(1, len(right) + 1), right / gold.sum()
    expected = {
        "auc": metrics.auc(recall, precision),
        "average_precision": metrics.average_precision_score(gold.ravel(), scores.ravel()),
        "max_f1": (2 * precision * recall / (precision + recall + 1e-20)).max(),
        "max_macro_f1": max(
            np.mean(2 * (gold & (scores >= cut)).sum(0) / (gold.sum(0) + (scores >= cut).sum(0))) for cut in scores.flat
        ),
        **{f"p_at_{count}": precision[count - 1] for count in (100, 200, 300)},
        **{f"p_at_recall_{percent}": precision[recall >= percent / 100][0] for percent in (10, 20, 30)},
    }
    assert held_out(scores, gold) == pytest.approx(expected)


def test_the_trapezoid_halves_a_perfect_ranking_of_two_facts():
    found = held_out(np.array([[0.9, 0.1], [0.2, 0.8]]), np.eye(2, dtype=bool))
    assert (found["auc"], found["average_precision"], found["max_f1"]) == (0.5, 1, 1)
    assert "p_at_100" not in found


@pytest.mark.parametrize("seed", range(4))
def test_ties_give_the_same_metrics_in_any_order_and_a_threshold_that_reaches_them(seed):
    scores, gold = random_case(seed, levels=5)
    found = held_out(scores, gold)
    assert found == pytest.approx(held_out(scores[::-1, ::-1], gold[::-1, ::-1]))
    assert at_threshold(scores, gold, Ranking.of(scores, gold).best_threshold())["f1"] == pytest.approx(found["max_f1"])


def test_a_constant_score_earns_the_base_rate():
    scores, gold = random_case(0)
    assert held_out(0 * scores, gold)["auc"] == pytest.approx(gold.mean(), abs=0.01)


def test_a_fact_that_cannot_be_predicted_still_counts_towards_recall():
    found = held_out(np.array([[0.9, -np.inf]]), np.array([[True, True]]))
    assert (found["average_precision"], found["max_macro_f1"]) == (0.5, 0.5)


def test_nothing_is_defined_without_a_fact():
    assert held_out(np.ones((3, 2)), np.zeros((3, 2), bool)) == {}


def test_auc_is_opennres(monkeypatch):
    loader = pytest.importorskip("opennre.framework.data_loader")
    monkeypatch.setattr(np, "int", int, raising=False)
    monkeypatch.setattr(np, "float", float, raising=False)
    scores, gold = random_case(0)
    peer = object.__new__(loader.BagREDataset)
    peer.rel2id = {"NA": 0} | {relation: relation + 1 for relation in range(5)}
    peer.facts = {(str(pair), "", relation) for pair, relation in zip(*gold.nonzero(), strict=True)}
    theirs = peer.eval([{"entpair": (str(p), ""), "relation": r, "score": s} for (p, r), s in np.ndenumerate(scores)])
    ours = held_out(scores, gold)
    assert (ours["auc"], ours["max_f1"]) == pytest.approx((theirs["auc"], theirs["max_micro_f1"]))
