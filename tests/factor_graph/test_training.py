import json
import random

import numpy as np
import pytest
import torch

import hfre
from hfre.data.bags.table import Bags
from hfre.evaluation.bags import evaluate_bags
from hfre.models import load_model
from hfre.models.factor_graph.config import SUPERVISIONS
from hfre.training.factor_graph import SampleRank
from tests.factor_graph.models import tiny_factor_graph
from tests.tiny import corpus, sentence

RELATIONS = ["founded", "sued", "NA"]


def bags_with_idle_sentences(pairs, prefix):
    """Each related pair has one sentence that states its relation, and up to two that do not."""
    rng, records = random.Random(0), []
    for number in range(pairs):
        head, tail, relation = f"{prefix}{number}", f"Firm{number % 7}", RELATIONS[number % 3]
        records.append(sentence(head, relation, tail))
        for opening in rng.sample(["Today ", "Once ", "Then "], rng.randrange(3)):
            records.append(sentence(head, "NA", tail, opening))
            records[-1].triples[0].relation = relation
    return records


TRAIN, TEST = bags_with_idle_sentences(240, "A"), bags_with_idle_sentences(30, "B")


def same_weights(one, other):
    return all(torch.equal(tensor, other.state_dict()[name]) for name, tensor in one.state_dict().items())


@pytest.mark.parametrize("supervision", SUPERVISIONS)
@pytest.mark.parametrize("options", [{}, {"preset": "paper", "epochs": 2}])
def test_each_supervision_learns(supervision, options):
    model = hfre.train_factor_graph(TRAIN, test=TEST, supervision=supervision, **options)
    assert model.config.training["test"]["average_precision"] > 0.9


def test_the_supporting_mention_is_the_one_that_states_the_fact():
    model = hfre.train_factor_graph(TRAIN)
    texts = ["Today Zed saw Brio .", "Zed sued Brio .", "Once Zed saw Brio ."]
    prediction = model.predict([{"text": text, "head": "Zed", "tail": "Brio"} for text in texts], threshold=0.5)
    assert {name: [found.index for found in all_] for name, all_ in prediction.evidence.items()} == {"sued": [1]}


def test_a_model_that_never_saw_na_does_not_name_a_sentence_about_another_relation():
    model = hfre.train_factor_graph([record for record in TRAIN if record.triples[0].relation != "NA"])
    texts = ["Zed sued Brio .", "Zed founded Brio .", "Today Zed sued Brio ."]
    evidence = model.predict([{"text": text, "head": "Zed", "tail": "Brio"} for text in texts], threshold=0).evidence
    assert [sorted(found.index for found in evidence[name]) for name in ("sued", "founded")] == [[0, 2], [1]]


@pytest.mark.parametrize("supervision", SUPERVISIONS)
def test_a_bags_scores_depend_on_neither_its_batch_nor_its_order(supervision):
    model, instances = tiny_factor_graph(supervision), Bags.from_records(corpus()).instances
    together = model.score(instances[:40], np.array([9, 1, 30]))
    assert np.allclose(together[2], model.score(instances[39:9:-1], np.array([30]))[0], atol=1e-6)
    assert np.allclose(together[1], model.score(instances[9:10])[0], atol=1e-6)


@pytest.mark.usefixtures("deterministic")
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    unbroken, batches = hfre.train_factor_graph(TRAIN, epochs=3), SampleRank.batches

    def stop_in_the_last_round(self, round_index):
        if round_index == 2:
            raise KeyboardInterrupt
        return batches(self, round_index)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SampleRank, "batches", stop_in_the_last_round)
        hfre.train_factor_graph(TRAIN, epochs=3, out=tmp_path)
    hfre.train_factor_graph(TRAIN, epochs=3, out=tmp_path, resume=True)
    assert same_weights(unbroken, load_model(tmp_path))
    assert not same_weights(unbroken, hfre.train_factor_graph(TRAIN, epochs=3, seed=1))


def test_steps_count_batches(monkeypatch):
    steps = []
    monkeypatch.setattr(SampleRank, "rate", lambda self, progress: steps.append(progress) or 1.0)
    hfre.train_factor_graph(TRAIN, steps=5, batch_size=100)
    assert len(steps) == 5


def test_the_command_trains_saves_and_scores(tmp_path, run):
    for name, records in {"train": TRAIN, "test": TEST}.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(record.to_dict()) + "\n" for record in records))
    command = ["train", "factor-graph", "--train", tmp_path / "train.jsonl", "--out", tmp_path / "model"]
    code, out, _ = run(*command, "--test", tmp_path / "test.jsonl", "--supervision", "joint")
    model = load_model(tmp_path / "model")
    assert (code, model.config.supervision) == (0, "joint")
    assert "test auc" in out
    assert evaluate_bags(model, TEST)["auc"] == model.config.training["test"]["auc"]
    assert run(*command)[0] == 2


@pytest.mark.parametrize("options", [{"supervision": "once"}, {"margin": -1}, {"sweeps": 0}, {"sweps": 2}])
def test_bad_options_are_refused(options):
    with pytest.raises(hfre.InputError, match=next(iter(options))):
        hfre.train_factor_graph(TRAIN, **options)
