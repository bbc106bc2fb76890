import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel

import hfre
from hfre import InputError
from hfre.hub.checkpoint import without_local_paths
from hfre.models import BagRelationConfig, BagRelationModel, FactorGraphModel, load_model
from tests.bags.models import tiny_bag_model
from tests.tiny import corpus

CLASSES = ["fewshot", "bag", "factor-graph"]


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_first_weight(folder, change):
    weights = load_file(folder / "model.safetensors")
    name = min(weights)
    weights |= change(name, weights.pop(name))
    save_file({name: weight.clone() for name, weight in weights.items()}, folder / "model.safetensors")


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def pickle_weights(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


DAMAGE = {
    "lacks the weight": lambda folder: edit_first_weight(folder, lambda name, weight: {}),
    "wrong shape": lambda folder: edit_first_weight(folder, lambda name, weight: {name: weight.new_zeros(3, 1, 2)}),
    "cut short": lambda folder: truncate(folder / "model.safetensors"),
    "not a valid JSON": lambda folder: truncate(folder / "config.json"),
    "no config.json": lambda folder: (folder / "config.json").unlink(),
    "format 2.*Upgrade": lambda folder: edit_config(folder, format_version=2, head="future", method="future"),
    "model.safetensors": pickle_weights,
}


@pytest.mark.parametrize("message", DAMAGE)
@pytest.mark.parametrize("name", CLASSES)
def test_a_damaged_checkpoint_is_refused_by_name(copy_of, name, message):
    folder = copy_of(name)
    DAMAGE[message](folder)
    with pytest.raises(InputError, match=message) as caught:
        load_model(folder)
    assert str(folder) in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("message", ["lacks the weight", "cut short", "format 2.*Upgrade"])
def test_auto_model_is_as_strict(copy_of, message):
    folder = copy_of("bag")
    DAMAGE[message](folder)
    with pytest.raises(InputError, match=message):
        AutoModel.from_pretrained(folder)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), truncate, lambda path: path.write_text("{}")])
@pytest.mark.parametrize("name", ["fewshot", "pcnn"])
def test_a_damaged_tokenizer_is_refused(copy_of, name, damage):
    folder = copy_of(name)
    damage(folder / "tokenizer.json")
    with pytest.raises(InputError, match=name):
        load_model(folder)


@pytest.mark.parametrize(
    "content", ["[]", "7", '{"model_type": ["hfre-bag"]}', '{"model_type": "hfre-bag", "head": 3}']
)
def test_a_config_of_another_shape_is_refused(copy_of, content):
    folder = copy_of("pcnn")
    (folder / "config.json").write_text(content)
    with pytest.raises(InputError):
        load_model(folder)


def test_a_foreign_checkpoint_is_refused(tiny_encoder, checkpoints):
    with pytest.raises(InputError, match=r"not an hfre checkpoint.*'bert'"):
        load_model(tiny_encoder)
    with pytest.raises(InputError, match="from_encoder"):
        BagRelationModel.from_pretrained(tiny_encoder)
    with pytest.raises(InputError, match="'hfre-bag', not 'hfre-factor-graph'"):
        FactorGraphModel.from_pretrained(checkpoints["bag"])
    with pytest.raises(InputError, match="whole hfre model"):
        BagRelationModel.from_encoder(checkpoints["fewshot"], ["sued"])


def test_a_mistyped_name_gets_a_remedy(checkpoints):
    with pytest.raises(InputError, match=r"no such folder.*Did you mean .*fewshot\?"):
        load_model(checkpoints["fewshot"].with_name("few-shot"))
    with pytest.raises(InputError, match="it is a file"):
        load_model(checkpoints["bag"] / "model.safetensors")
    with pytest.raises(InputError, match=r"encoder /no/such/encoder: there is no such folder"):
        BagRelationModel.from_encoder("/no/such/encoder", ["sued"])


def test_an_offline_machine_is_told_so(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"someone/model.*not in the cache.*HF_HUB_OFFLINE"):
        load_model("someone/model")


def test_a_misspelt_keyword_is_refused(checkpoints):
    with pytest.raises(InputError, match=r"'treshold'\. Did you mean 'threshold'"):
        BagRelationConfig(treshold=0.2)
    with pytest.raises(InputError, match="treshold"):
        AutoModel.from_pretrained(checkpoints["pcnn"], treshold=0.2)
    assert AutoModel.from_pretrained(checkpoints["pcnn"], threshold=0.2).config.threshold == 0.2


def test_the_tokenizer_travels_with_the_model(checkpoints):
    assert "<head>" in load_model(checkpoints["bag"]).tokenizer.get_vocab()
    assert load_model(checkpoints["factor-graph"]).tokenizer is None


def test_no_source_is_copied_into_a_checkpoint(checkpoints, tmp_path):
    model = load_model(checkpoints["bag"])
    model.register_for_auto_class()
    model.config.register_for_auto_class()
    model.save_pretrained(tmp_path)
    assert [path.read_text().count("\n") for path in tmp_path.glob("*.py")] == [1]


def test_a_failed_save_keeps_the_last_checkpoint(copy_of, monkeypatch):
    folder = copy_of("bag")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    model = tiny_bag_model("pcnn", "avg")
    monkeypatch.setattr(type(model.tokenizer), "save_pretrained", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save_pretrained(folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_saving_over_an_extractor_keeps_only_the_users_own_files(copy_of, checkpoints):
    folder = copy_of("extractor")
    (folder / "notes.txt").write_text("mine")
    load_model(checkpoints["factor-graph"]).save_pretrained(folder)
    expected = {path.name for path in checkpoints["factor-graph"].iterdir()} | {"notes.txt", "examples.jsonl"}
    assert {path.name for path in folder.iterdir()} == expected


def test_no_saved_file_names_a_local_folder(checkpoints, tmp_path_factory, tmp_path):
    model = load_model(checkpoints["bag"])
    model.config.training = {"settings": {"vectors": str(tmp_path / "glove.txt")}, "data": {"train": [str(tmp_path)]}}
    model.save_pretrained(tmp_path / "again")
    for folder in [*checkpoints.values(), tmp_path / "again"]:
        for path in folder.iterdir():
            assert str(tmp_path_factory.getbasetemp()).encode() not in path.read_bytes(), path


@pytest.mark.parametrize("train", [hfre.train_bags, hfre.train_fewshot])
def test_no_saved_file_names_an_encoder_s_folder_that_is_gone(train, tiny_encoder, tmp_path):
    model = train(corpus(), encoder=str(shutil.copytree(tiny_encoder, tmp_path / "client" / "encoder")), steps=1)
    shutil.rmtree(tmp_path / "client")
    model.save_pretrained(tmp_path)
    assert not [path.name for path in tmp_path.iterdir() if b"/client/" in path.read_bytes()]


def test_a_saved_extractor_holds_no_other_column_or_path_of_its_examples(checkpoints, tmp_path):
    path = str(tmp_path / "memo.txt")
    examples = [replace(record, id=path, source=path, meta={"note": "private"}) for record in corpus(2)]
    hfre.Extractor(checkpoints["fewshot"], examples).save_pretrained(tmp_path)
    assert hfre.Extractor(tmp_path).examples == [replace(record, id=".../memo.txt") for record in corpus(2)]


def test_only_paths_are_shortened(tmp_path):
    kept = ["google-bert/bert-base-cased", "/people/person/spouse", "/film", "pcnn", "a\0/b", "x" * 5000 + "/y", 3]
    assert without_local_paths(kept) == kept
    assert without_local_paths({"splits": f"{tmp_path}/splits.json:relate"}) == {"splits": ".../splits.json:relate"}
