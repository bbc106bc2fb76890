import json
import logging
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel

import hfre
from hfre import InputError
from hfre.data import write_records
from hfre.data.bags.splits import BagSplits
from hfre.data.bags.table import Bags
from hfre.evaluation.bags import evaluate_bags
from hfre.training.bags.recipe import BagRecipe
from hfre.training.bags.settings import BagSettings, encoder_for
from hfre.training.snapshot import Snapshot
from tests.bags.models import distant_corpus, tiny_bag_model
from tests.processes import launch_two
from tests.tiny import corpus, sentence

SMALL = {"encoder": "pcnn", "hidden_size": 24, "batch_size": 16}


@pytest.fixture(scope="module")
def trained():
    return hfre.train_bags(distant_corpus(noise=0), head="mil", **SMALL, epochs=25, learning_rate=0.01)


@pytest.mark.parametrize("head", ["mil", "att", "avg", "dcre", "adversarial"])
def test_each_head_learns_from_noisy_bags(head):
    test = distant_corpus(40, noise=0, first=1000)
    model = hfre.train_bags(distant_corpus(), test=test, head=head, **SMALL, epochs=15, learning_rate=0.01)
    assert model.config.training["test"]["average_precision"] > 0.9
    assert model.config.threshold == model.config.training["dev"]["threshold"]


@pytest.mark.parametrize(
    ("text", "relations"),
    [
        ("Lena sued Brio.", ["sued"]),
        ("Lena sued Brio", ["sued"]),
        ("In May, they said, Lena funds Brio.", ["funds"]),
        ("In May , they said , Lena funds Brio .", ["funds"]),
        ("Lena saw Brio.", []),
    ],
)
def test_punctuation_does_not_change_the_relation(trained, text, relations):
    assert list(trained.predict({"text": text, "head": "Lena", "tail": "Brio"}, 0.5).evidence) == relations


def test_a_bags_prediction_names_the_sentences_behind_it(trained):
    bag = [{"text": f"Lena {verb} Brio.", "head": "Lena", "tail": "Brio"} for verb in ("saw", "sued", "funds")]
    prediction = trained.predict(bag, 0.5)
    assert set(prediction.scores) == set(trained.relations)
    assert list(prediction.scores.values()) == sorted(prediction.scores.values(), reverse=True)
    assert {name: [item.index for item in items] for name, items in prediction.evidence.items()} == {
        "sued": [1],
        "funds": [2],
    }


def test_a_declared_relation_without_rows_is_named_and_harmless(caplog):
    model = hfre.train_bags(distant_corpus(30), relations=["owns", "NA", "sued"], head="dcre", **SMALL, epochs=2)
    assert model.relations[:3] == ["owns", "NA", "sued"]
    assert "'owns' has no training rows" in caplog.text
    assert all(weight.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("head", ["mil", "dcre", "adversarial"])
def test_one_sentence_is_enough_to_train(head, caplog):
    assert hfre.train_bags([sentence("Lena", "sued", "Brio")], head=head, **SMALL, epochs=2).config.threshold == 0.5
    assert "no development facts" in caplog.text


def recipe_for(records, encoder="pcnn", **options):
    splits = BagSplits.read(records, dev=[sentence("Zed", "sued", "Osprey")])
    model = tiny_bag_model(encoder, "att", relations=splits.train.relations)
    return BagRecipe(model, splits, BagSettings(encoder=encoder, **options))


@pytest.mark.parametrize("encoder", ["pcnn", "rnn"])
def test_a_huge_bag_is_sampled_anew_and_starves_no_other(encoder, caplog):
    huge = [sentence("Lena", "sued", "Brio", f"On day {day} ") for day in range(1000)]
    recipe = recipe_for(huge + distant_corpus(40), encoder, batch_tokens=400, reversed_na=0)
    assert "1 bags need over a quarter" in caplog.text
    epochs = [recipe.batches(0).plans, recipe.batches(1).plans]
    for plans in epochs:
        assert sorted(np.concatenate([plan.bags for plan in plans])) == list(range(41))
        assert max(recipe.tokens.lengths[plan.sentences].sum() for plan in plans) <= 400
        assert all((recipe.bags.bag_of[plan.sentences] == plan.bags.repeat(plan.sizes)).all() for plan in plans)
    first, second = ({row for plan in plans for row in plan.sentences if row < 1000} for plans in epochs)
    assert 5 < len(first) < 20 and first != second


def test_only_na_bags_are_down_sampled():
    np.random.seed(0)
    recipe = recipe_for(distant_corpus(400), keep_na=0.25, reversed_na=0)
    related = recipe.bags.related[np.concatenate([plan.bags for plan in recipe.batches(0).plans])]
    assert related.sum() == 300 and 10 < (~related).sum() < 40


def test_an_epoch_reads_a_share_of_the_facts_backwards_as_na():
    np.random.seed(0)
    recipe = recipe_for(distant_corpus(400))
    bags, drawn = recipe.bags, np.concatenate([plan.bags for plan in recipe.batches(0).plans])
    assert (drawn < 400).sum() == 400 and 60 < (drawn >= 400).sum() < 120
    for bag in range(400, len(bags)):
        original = bags[bags.pairs.index(bags.pairs[bag][::-1])]
        assert bags[bag]["labels"] == ["NA"] != original["labels"]
        for turned, own in zip(bags[bag]["instances"], original["instances"][:2], strict=True):
            assert (turned.text, turned[1:3], turned[3:5]) == (own.text, own[3:5], own[1:3])


def test_a_reverse_with_a_label_of_its_own_is_never_called_na():
    pairs = [("Lena", "Brio"), ("Brio", "Lena"), ("Osprey", "Zed"), ("Omar", "Vela")]
    records = [sentence(head, "sued", tail) for head, tail in pairs]
    assert recipe_for(records, reversed_na=1).bags.pairs[4:] == [("vela", "omar")]
    assert len(recipe_for(records).bags) == 4  # such data says for itself which way its relations run


def test_a_model_learns_direction_from_facts_alone(trained):
    assert not trained.predict({"text": "Lena sued Brio.", "head": "Brio", "tail": "Lena"}, 0.5).evidence


def test_frozen_layers_stay_as_they_were(tiny_encoder):
    model = hfre.train_bags(distant_corpus(20), encoder=tiny_encoder, frozen_layers=1, epochs=1)
    start = AutoModel.from_pretrained(tiny_encoder).encoder.state_dict()
    torch.testing.assert_close(model.encoder.backbone.encoder.cpu().state_dict(), start, rtol=0, atol=0)
    with pytest.raises(InputError, match="is for a transformer"):
        hfre.train_bags(distant_corpus(20), **SMALL, frozen_layers=1)


def test_steps_are_taken_exactly():
    recipe = recipe_for(distant_corpus(40), batch_size=8, steps=13, accumulation=2)
    assert sum(len(recipe.batches(index)) for index in range(recipe.rounds)) == 26


def test_the_paper_preset_is_zengs():
    recipe = recipe_for(distant_corpus(8), preset="paper")
    (optimizer,), settings = recipe.optimizers(), BagSettings(preset="paper")
    assert (settings.encoder, settings.head, settings.objective, settings.batch_size) == ("pcnn", "mil", "softmax", 50)
    assert isinstance(optimizer, torch.optim.Adadelta)
    assert (optimizer.defaults["rho"], optimizer.defaults["eps"], recipe.rate(0.9)) == (0.95, 1e-6, 1)


@pytest.mark.parametrize("head", ["dcre", "adversarial"])
@pytest.mark.parametrize("rounds_done", [1, 3, 4])
@pytest.mark.usefixtures("deterministic")
def test_a_run_stopped_in_any_phase_resumes_to_the_same_weights(head, rounds_done, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "hfre")
    # Without development facts the last round is kept, so every round counts.
    options = SMALL | {"dev": [sentence("Yuki", "NA", "Osprey")], "head": head, "epochs": 6, "pretraining": 0.5}
    options |= {"promote_every": 2, "learning_rate": 0.03}
    unbroken, save = hfre.train_bags(distant_corpus(60), **options), Snapshot.save
    assert any(record.args[0] > 0 for record in caplog.records if record.name.endswith(head) and record.args)

    def save_then_stop(snapshot, folder):
        save(snapshot, folder)
        if snapshot.rounds_done == rounds_done:
            raise KeyboardInterrupt

    monkeypatch.setattr(Snapshot, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        hfre.train_bags(distant_corpus(60), out=tmp_path, **options)
    resumed = hfre.train_bags(distant_corpus(60), out=tmp_path, resume=True, **options)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_two_processes_train_every_phase_and_score_as_one(tmp_path, tiny_encoder):
    launch_two("-m", "tests.bags.on_two_processes", tmp_path, tiny_encoder)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second and first.pop("processes") == 2
    bags = Bags.from_records(distant_corpus(20, first=500))
    for head, theirs in first.items():
        model = AutoModel.from_pretrained(tmp_path / head)
        assert np.array(theirs["scores"]) == pytest.approx(model.score(bags.instances, bags.sizes, "fp32"), abs=1e-5)
        assert theirs["metrics"] == pytest.approx(evaluate_bags(model, bags, precision="fp32"))


def test_the_command_trains_and_reports(run, tmp_path):
    write_records(distant_corpus(60), tmp_path / "train.jsonl")
    write_records(distant_corpus(20, first=50), tmp_path / "test.jsonl")
    files = ["--train", tmp_path / "train.jsonl", "--test", tmp_path / "test.jsonl", "--out", tmp_path / "model"]
    code, out, err = run("train", "bags", *files, "--preset", "paper", "--steps", 2, "--filter-widths", 2, 3)
    assert code == 0 and "test auc" in out and "10 pairs" in err
    assert AutoModel.from_pretrained(tmp_path / "model").config.filter_widths == [2, 3]
    code, _, err = run("train", "bags", *files, "--overwrite", "--encoder", "pcnn", "--head", "passage")
    assert code == 2 and "'passage'" in err and "'pcnn'" in err


@pytest.mark.parametrize("option", [{"keep_na": 2}, {"dropout": 1.0}, {"max_length": 3}, {"batch_tokens": 0}])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option)).replace("_", "-")):
        hfre.train_bags(distant_corpus(8), encoder="pcnn", **option)


@pytest.mark.parametrize(
    ("text", "multilingual"),
    [
        ("腾讯收购 Sogou 公司", True),
        ("Иван left ООО Рога", True),
        ("Zoë left Alibaba (阿里) in May", False),
        ("7", False),
    ],
)
def test_the_default_encoder_reads_the_script_of_the_data(text, multilingual):
    assert ("multilingual" in encoder_for([text] * 3000)) == multilingual


def test_the_summary_tells_turned_pairs_and_renamed_relations():
    def summary(change):
        return BagSplits.read([replace(r, triples=[change(t) for t in r.triples]) for r in corpus(4)]).summary()

    plain = summary(lambda triple: triple)
    assert summary(replace) == plain
    assert summary(lambda triple: replace(triple, relation=triple.relation + "_by")) != plain
    assert summary(lambda triple: replace(triple, head=triple.tail, tail=triple.head)) != plain


@pytest.mark.parametrize("rate", [1e30, math.inf])
def test_an_overflow_in_the_last_step_saves_nothing(rate, tmp_path):
    with pytest.raises(hfre.InputError, match="overflow"):
        hfre.train_bags(corpus(), encoder="pcnn", steps=1, learning_rate=rate, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_resume_replaces_no_weights_and_a_killed_save_blocks_no_run(tmp_path):
    (tmp_path / ".partial-x").mkdir()
    hfre.train_bags(corpus(), encoder="pcnn", steps=1, out=tmp_path, resume=True)
    assert not (tmp_path / ".partial-x").exists()
    (tmp_path / "config.json").unlink()
    with pytest.raises(hfre.InputError, match="no run to resume"):
        hfre.train_bags(corpus(), encoder="pcnn", steps=1, out=tmp_path, resume=True)
    (tmp_path / "model.safetensors").rename(tmp_path / "resume.state")
    with pytest.raises(hfre.InputError, match="not hfre's"):
        hfre.train_bags(corpus(), encoder="pcnn", steps=1, out=tmp_path, resume=True)


def test_a_run_refuses_a_folder_that_another_is_writing_or_has_filled_meanwhile(tmp_path, monkeypatch):
    def another_run(*_):
        monkeypatch.undo()
        hfre.train_factor_graph(corpus(), epochs=1, out=tmp_path)

    monkeypatch.setattr("hfre.training.bags.recipe.BagRecipe.batches", another_run)
    with pytest.raises(hfre.InputError, match="Another run is still writing"):
        hfre.train_bags(corpus(), encoder="pcnn", steps=1, out=tmp_path)
    monkeypatch.setattr("hfre.training.loop.set_seed", another_run)  # after the first check
    with pytest.raises(hfre.InputError, match="already exists"):
        hfre.train_bags(corpus(), encoder="pcnn", steps=1, out=tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["model_type"] == "hfre-factor-graph"


def test_a_run_cannot_resume_with_other_words_in_its_vectors(tmp_path, monkeypatch):
    options = {"encoder": "pcnn", "epochs": 2, "vectors": tmp_path / "vectors.txt", "out": tmp_path / "model"}
    options["vectors"].write_text("one 0.1 0.2\ntwo 0.3 0.4\n")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("hfre.models.base.HfreModel.save_pretrained", lambda *_: 1 / 0)
        hfre.train_bags(corpus(), **options)
    options["vectors"].write_text("one 0.1 0.2\nsix 0.3 0.4\n")
    with pytest.raises(hfre.InputError, match="had vocabulary="):
        hfre.train_bags(corpus(), resume=True, **options)
