import json
import re
from pathlib import Path

import pytest
from accelerate.commands.config.config_args import load_config_from_file

from hfre.data import write_records
from hfre.data.io.downloads import is_named
from tests.tiny import VERBS, corpus

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.fixture
def data(tmp_path):
    relations = list(VERBS)
    write_records(corpus(8, relations[:6]), tmp_path / "train.jsonl")
    write_records(corpus(8, relations[4:], seed=1)[:24], tmp_path / "test.jsonl")
    return tmp_path / "train.jsonl", tmp_path / "test.jsonl"


@pytest.mark.parametrize("recipe", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_a_recipes_command_runs_on_small_data(recipe, data, tiny_encoder, run, tmp_path, monkeypatch):
    text = recipe.read_text()
    command = re.search(rf"hfre (train \S+) --config recipes/{recipe.name}", text)[1].split()
    assert all(map(is_named, re.findall(r'\["(.+)"\]', text)))
    monkeypatch.chdir(tmp_path)
    Path("glove.6B.50d.txt").write_text("sued 0.1 0.2\nleft 0.3 0.1\n")
    smaller = ["--train", data[0], "--test", data[1], "--steps", 2]
    if recipe.stem in ("mpe", "passage"):
        smaller += ["--encoder", tiny_encoder]
    code, out, err = run(*command, "--config", recipe, *smaller)
    assert (code, "test " in out) == (0, True), err
    settings = json.loads(Path("runs", recipe.stem, "config.json").read_text())["training"]["settings"]
    assert settings["preset"] == ("paper" if '"paper"' in text else "default")


def test_the_command_line_wins_over_the_file(data, run, tmp_path):
    (tmp_path / "run.toml").write_text(f"train = '{data[0]}'\nseed = 5\nbag_size = 3\nepochs = 1\n", "utf-8-sig")
    options = "--seed", 6, "--steps=2", "--out", tmp_path / "m"
    assert run("train", "factor-graph", "--config", tmp_path / "run.toml", *options)[0] == 0
    settings = json.loads((tmp_path / "m" / "config.json").read_text())["training"]["settings"]
    assert (settings["seed"], settings["bag_size"], settings["steps"]) == (6, 3, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("train = 'a'\nepocs = 2", "epocs"),
        ("seed: 3", "line 1"),
        ("train = 'a'\nseed = 'x'", "seed"),
        (None, "No such"),
    ],
)
def test_a_bad_file_is_named(run, tmp_path, content, message):
    if content:
        (tmp_path / "run.toml").write_text(content)
    code, _, err = run("train", "factor-graph", "--config", tmp_path / "run.toml")
    assert (code, message in err, "run.toml" in err) == (2, True, True)


@pytest.mark.parametrize(("name", "machines"), [("gpus", 1), ("machines", 2)])
def test_accelerate_reads_its_configs(name, machines):
    config = load_config_from_file(str(RECIPES / "accelerate" / f"{name}.yaml"))
    assert (config.distributed_type, config.num_machines, config.mixed_precision) == ("MULTI_GPU", machines, "no")
