import errno
import json
import multiprocessing
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoModel

import hfre
from hfre.data import read_records, write_records
from hfre.nn.devices import pick_device
from hfre.training import snapshot
from hfre.training.fewshot.recipe import FewShotRecipe
from hfre.training.recipe import Batches
from tests.fewshot.models import QUICK
from tests.processes import launch_two
from tests.tiny import VERBS, corpus


@pytest.fixture
def train(tiny_encoder, monkeypatch):
    monkeypatch.setattr("hfre.training.fewshot.recipe._DEV_EPISODES", 5)
    return lambda **options: hfre.train_fewshot(corpus(), **QUICK | {"encoder": tiny_encoder} | options)


def same_weights(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0, check_device=False)


@pytest.mark.usefixtures("deterministic")
def test_a_run_killed_at_any_rename_resumes_to_the_weights_of_an_unbroken_one(train, tmp_path, monkeypatch):
    rename, renames, fatal = Path.replace, [], None

    def rename_or_die(path, target):
        renames.append(Path(target))
        if len(renames) == fatal:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", rename_or_die)
    unbroken = train(out=tmp_path / "unbroken")
    moments = [
        n for n, path in enumerate(renames, 1) if path.name in ("resume.state", "model.safetensors", "config.json")
    ]
    assert len(moments) >= 6
    for moment in moments:
        out, fatal = tmp_path / str(moment), moment
        renames.clear()
        with pytest.raises(KeyboardInterrupt):
            train(out=out)
        if (out / "config.json").exists():
            AutoModel.from_pretrained(out)
        train(out=out, resume=True)
        same_weights(AutoModel.from_pretrained(out), unbroken)
        assert not (out / "resume.state").exists()


@pytest.mark.usefixtures("deterministic")
def test_a_full_disk_keeps_the_last_good_state_and_other_settings_cannot_resume_it(train, tmp_path, monkeypatch):
    save = snapshot.save_file

    def save_once(tensors, path, notes):
        if (tmp_path / "resume.state").exists():
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(tensors, path, notes)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(snapshot, "save_file", save_once)
        train(out=tmp_path)
    with pytest.raises(hfre.InputError, match="holds an unfinished run"):
        train(out=tmp_path)
    with pytest.raises(hfre.InputError, match="had seed=0"):
        train(out=tmp_path, resume=True, seed=1)
    same_weights(train(out=tmp_path, resume=True), train())


def test_a_run_cannot_resume_with_other_development_data(train, tmp_path, monkeypatch):
    one, other = ([record for record in corpus(seed=seed) if record not in corpus()] for seed in (1, 2))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(FewShotRecipe, "validate", lambda recipe, round_index: {"triple_f1": 1 / (1 - round_index)})
        train(out=tmp_path, rounds=2, dev=one)
    with pytest.raises(hfre.InputError, match="had dev_digest"):
        train(out=tmp_path, rounds=2, dev=other, resume=True)


def test_a_snapshot_is_judged_by_all_that_it_recorded_and_no_more(tmp_path):
    def run(**identity):
        recipe = SimpleNamespace(model=torch.nn.Linear(1, 1), state={})
        return snapshot.Snapshot(recipe, [], torch.amp.GradScaler(enabled=False), identity)

    run(seed=0, sweeps=5).save(tmp_path)
    run(seed=0, sweeps=5, dev_digest="new").load(tmp_path)
    with pytest.raises(hfre.InputError, match="had sweeps=5"):
        run(seed=0, head="att").load(tmp_path)


def test_the_best_round_is_kept_with_its_threshold_and_tracked(train, tmp_path, monkeypatch):
    weights = []

    def validate(recipe, round_index):
        weights.append(recipe.model.head.edges.weight.detach().to("cpu", copy=True))
        return {"triple_f1": [0.2, 0.6, 0.4][round_index], "threshold": round_index / 10}

    monkeypatch.setattr(FewShotRecipe, "validate", validate)
    train(out=tmp_path, rounds=3, tracker="tensorboard")
    saved = AutoModel.from_pretrained(tmp_path)
    assert [saved.head.edges.weight.equal(weight) for weight in weights] == [False, True, False]
    assert saved.config.threshold == 0.1 and list((tmp_path / "logs").rglob("events.*"))
    with pytest.raises(hfre.InputError, match="already exists"):
        train(out=tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_gpus_batches_come_from_another_process_where_python_would_not_fork_by_default(monkeypatch):
    monkeypatch.setattr(
        multiprocessing.context._default_context, "_actual_context", multiprocessing.get_context("spawn")
    )
    batches = Batches([10, 11, 12], lambda plan: {"plan": plan, "process": os.getpid()})
    loaded = list(batches.load([2, 0, 2], torch.device("cuda")))
    assert [batch["plan"] for batch in loaded] == [12, 10, 12] and loaded[0]["process"] != os.getpid()


def test_training_does_not_follow_accelerate_to_a_device_that_inference_would_not_use(train, monkeypatch):
    monkeypatch.setattr("accelerate.Accelerator.device", torch.device("meta"))
    assert train().device == pick_device()


def test_launching_on_the_cpu_rules_out_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    assert pick_device().type == "cpu"


def test_several_processes_take_no_named_device(train, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(hfre.InputError, match="Leave out --device"):
        train(device="cpu")


@pytest.mark.usefixtures("deterministic")
def test_numpy_options_and_a_caller_without_gradients_train_the_same_weights(train):
    with torch.no_grad():
        model = train(seed=np.int64(3))
    same_weights(model, train(seed=3))


def test_frozen_layers_stay_as_they_were(train, tiny_encoder):
    start = hfre.models.FewShotTripleModel.from_encoder(tiny_encoder).backbone
    same_weights(train(frozen_layers=1, encoder_dropout=0).backbone, start)


def test_unlearning_takes_back_its_share_of_the_change_to_the_encoder(train, tiny_encoder):
    start = AutoModel.from_pretrained(tiny_encoder).encoder.layer[0].output.dense.weight
    whole, part = (
        train(rounds=1, unlearn=share).backbone.encoder.layer[0].output.dense.weight.cpu() - start
        for share in (0, 0.25)
    )
    assert whole.abs().max() > 1e-4
    torch.testing.assert_close(part, 0.75 * whole, atol=1e-7, rtol=0)


def test_a_loss_that_overflows_stops_the_run_and_saves_nothing(train, tmp_path):
    with pytest.raises(hfre.InputError, match=r"The loss was nan .* Lower --learning-rate"):
        train(out=tmp_path, learning_rate=1e30, rounds=1)
    assert not list(tmp_path.iterdir())


def test_splits_keep_other_relations_out_and_test_pairs_are_removed(tiny_encoder, run, tmp_path):
    names, data, splits = list(VERBS), tmp_path / "data.jsonl", tmp_path / "splits.json"
    splits.write_text(json.dumps({"mine": {"train": names[:4], "dev": names[4:6], "test": names[6:]}}))
    write_records(corpus(), data)
    options = ["--encoder", tiny_encoder, "--steps", 1, "--splits", f"{splits}:mine", "--out", tmp_path / "model"]
    code, out, err = run("train", "fewshot", "--train", data, "--test", data, *options)
    assert code == 0 and "test triple_f1" in out and "of 4 relations" in err and "also in the test data" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 3}, "Did you mean 'steps'"),
        ({"without": ["crf"]}, "--method mpe"),
        ({"shots": 0}, "above 0"),
        ({"seed": -1}, "must be from 0"),
        ({"device": "cuda:99"}, "not available here"),
        ({"tracker": "tensorbord"}, "not installed. Accelerate finds: .*tensorboard"),
        ({"out": __file__, "overwrite": True}, "is a file"),
        ({"out": f"{__file__}/model"}, "not a folder that you may write in"),
    ],
)
def test_a_bad_option_is_named(train, options, message):
    with pytest.raises(hfre.InputError, match=message):
        train(**options)


def test_two_processes_agree_count_each_query_once_and_extract_as_one(tiny_encoder, tmp_path, monkeypatch):
    data, texts = tmp_path / "data.jsonl", [record.text for record in corpus(4, seed=5)]
    write_records(corpus(), data)
    write_records(map(hfre.Record, texts), tmp_path / "texts.jsonl")
    launch_two("-m", "tests.training.on_two_processes", tmp_path, tiny_encoder)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second and first["processes"] == 2
    for method in ("span", "mpe"):
        alone = hfre.evaluate(tmp_path / method, data, episodes=101, device="cpu", precision="fp32")
        assert first[method]["scores"] == pytest.approx(alone) and alone["queries"] == 505
    monkeypatch.setattr("hfre.extraction.documents._CHUNK_CHARACTERS", 500)
    alone = hfre.Extractor.from_examples(data, model=tmp_path / "span", device="cpu").extract(texts, threshold=0)
    assert list(read_records(tmp_path / "found.jsonl")) == alone
