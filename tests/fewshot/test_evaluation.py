import json
import random

import numpy as np
import pytest

import hfre
from hfre.data import write_records
from hfre.data.episodes.pool import Pool
from hfre.evaluation.fewshot import EpisodeScorer
from hfre.metrics.triples import threshold_curve, triple_scores
from hfre.models.fewshot.inference import Runner
from tests.fewshot.models import METHODS, tiny_fewshot
from tests.tiny import corpus


def test_triple_scores_by_hand():
    gold = [{("a", "r", "b"), ("a", "r", "c")}, {("d", "s", "e")}, set()]
    scores = triple_scores([{("a", "r", "b")}, {("d", "s", None)}, {("x", "r", "y")}], gold)
    assert (scores["triple_precision"], scores["triple_recall"]) == pytest.approx((1 / 2, 1 / 3))
    assert (scores["triple_f1"], scores["entity_f1"], scores["relation_f1"]) == pytest.approx((2 / 5, 6 / 10, 4 / 5))
    assert triple_scores([], [])["triple_f1"] == 0


def test_the_margin_is_the_binomial_one_when_each_text_has_one_triple():
    predicted = [{(n < 30, "r", "b")} for n in range(100)]
    margin = triple_scores(predicted, [{(True, "r", "b")}] * 100)["triple_f1_margin"]
    assert margin == pytest.approx(1.96 * np.sqrt(0.3 * 0.7 / 100))


def test_the_threshold_curve_matches_counting():
    rng = random.Random(0)
    judged = [(rng.randint(0, 9) / 10, rng.random() < 0.5) for _ in range(60)]
    curve = threshold_curve(*zip(*judged, strict=True), gold=50)
    for threshold, f1 in zip(curve["threshold"], curve["f1"], strict=True):
        kept = [right for score, right in judged if score >= threshold]
        assert f1 == pytest.approx(2 * sum(kept) / (len(kept) + 50))


@pytest.mark.parametrize("method", METHODS)
def test_encoding_once_gives_what_each_episode_gives_alone(method, tiny_encoder):
    model, pool = tiny_fewshot(method, tiny_encoder), Pool(corpus(6))
    episodes, encoded = list(pool.episodes(12, ways=3, shots=2)), []
    model.backbone.register_forward_hook(lambda _, __, output: encoded.append(len(output[0])))
    answers = iter(EpisodeScorer(Runner(model, "fp32"), pool, episodes).answers(floor=0, most=1))
    assert sum(encoded) <= len(pool.examples)
    for episode in episodes:
        support = [pool.examples[at].record for rows in episode.support for at in rows]
        finder = hfre.Extractor.from_examples(support, model=model, precision="fp32").finder
        for at in episode.queries:
            rows = finder.runner.words.split([pool.examples[at].record.text])
            ((alone,),) = finder.runner.best(*finder.scores(finder.runner.encode(rows), None), rows, 0, 1)
            (found,) = next(answers).found
            assert (episode.relations[found.relation], *found[2:]) == (
                finder.examples.relations[alone.relation],
                *alone[2:],
            )
            assert found.score == pytest.approx(alone.score, abs=1e-5)


def test_the_command_scores_episodes_and_raw_text(trained_span, run, tmp_path):
    data, examples = tmp_path / "data.jsonl", tmp_path / "examples.jsonl"
    write_records(corpus(seed=2), data)
    write_records(corpus(3, seed=3), examples)
    closed = json.loads(run("evaluate", trained_span, data, "--episodes", 20, "--ways", 4, "--json")[1])
    assert closed["queries"] == 80 and min(closed["triple_f1"], closed["entity_f1"], closed["relation_f1"]) > 0.8
    mixed = json.loads(run("evaluate", trained_span, data, "--episodes", 20, "--unrelated", 0.5, "--json")[1])
    assert mixed["queries"] == 200 and mixed["false_alarm_rate"] < 0.4 and mixed["triple_f1"] > 0.6
    assert json.loads(run("evaluate", trained_span, data, "--examples", examples, "--json")[1])["triple_f1"] > 0.7
    code, _, message = run("evaluate", trained_span, data, "--per-relation")
    assert code == 2 and "does not apply" in message


def test_a_false_alarm_rate_comes_only_from_unrelated_queries(trained_span):
    few = hfre.evaluate(trained_span, corpus(seed=2), episodes=4, unrelated=0.01, threshold=0.0)
    assert (few["queries"], few["false_alarm_rate"]) == (24, 1)
    assert "false_alarm_rate" not in hfre.evaluate(trained_span, corpus(seed=2), episodes=4, threshold=0.0)
