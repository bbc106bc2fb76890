import shutil
from itertools import count
from pathlib import Path

import pytest
from transformers import pipeline

import hfre
from hfre.models import BagRelationModel
from tests.frozen.freeze import FROZEN

EXTRACTOR = FROZEN / "format-1" / "extractor"


def model_of(relation):
    return BagRelationModel.from_encoder("pcnn", [relation], texts=[f"{relation} {relation}"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "README.md"}


def test_no_moment_of_a_save_leaves_a_mix_of_two_models_that_loads(tmp_path, monkeypatch):
    out, rename, moments = tmp_path / "out", Path.replace, []
    model_of("sued").save_pretrained(out)

    def copy_and_rename(path, target):
        moments.append(shutil.copytree(out, tmp_path / str(len(moments))))
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", copy_and_rename)
    model_of("funds").save_pretrained(out)
    assert len(moments) > 3
    for moment in moments[1:]:  # the first is the old model
        with pytest.raises(hfre.InputError, match="--resume"):
            BagRelationModel.from_pretrained(moment)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, PermissionError])
def test_a_fault_at_any_rename_leaves_the_old_extractor_whole(fault, tmp_path, monkeypatch):
    out, new, rename = shutil.copytree(EXTRACTOR, tmp_path / "out"), model_of("funds"), Path.replace

    def rename_or_fail(path, target):
        if next(renames) == fatal:
            raise fault
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", rename_or_fail)
    for fatal in range(12):  # noqa: B007 (read above)
        renames = count()
        with pytest.raises(fault):
            new.save_pretrained(out)
        assert contents(out) == contents(EXTRACTOR)


def test_an_extractor_without_examples_leaves_none_of_the_old_ones_in_use(tmp_path):
    out = shutil.copytree(EXTRACTOR, tmp_path / "out")
    hfre.Extractor(model_of("sued"), entities=["Bo"]).save_pretrained(out, overwrite=True)
    assert not {"extractor.json", "examples.safetensors"} & contents(out).keys()


def test_whoever_may_read_the_config_may_read_the_weights(tmp_path):
    model_of("sued").save_pretrained(tmp_path)
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_a_save_removes_old_shards_and_refuses_a_variant_that_would_take_the_weights_place(tmp_path):
    model_of("sued").save_pretrained(tmp_path, max_shard_size=1000)
    model_of("funds").save_pretrained(save_directory=tmp_path)
    with pytest.raises(hfre.InputError, match="variant"):
        model_of("left").save_pretrained(tmp_path, variant="fp16")
    assert [path.name for path in tmp_path.glob("model.*")] == ["model.safetensors"]
    assert not list(tmp_path.glob("model-*"))


def test_a_pipeline_saves_its_threshold_and_leaves_its_models_alone(tmp_path):
    model = model_of("sued")
    pipeline("triple-extraction", model=model, threshold=0.9).save_pretrained(tmp_path)
    assert (hfre.Extractor(tmp_path).threshold, model.config.threshold) == (0.9, 0.5)


def test_only_the_first_process_uploads(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.delattr("hfre.hub.upload.upload_folder")
    assert hfre.Extractor(model_of("sued")).push_to_hub("me/model") is None


def test_settings_that_lack_a_key_are_refused_by_name(tmp_path):
    folder = shutil.copytree(EXTRACTOR, tmp_path / "copy")
    (folder / "extractor.json").write_text('{"threshold": 0.3}')
    with pytest.raises(hfre.InputError, match=r"copy.*digest"):
        hfre.Extractor(folder)


def test_a_model_without_a_tokenizer_says_so():
    with pytest.raises(hfre.InputError, match="no tokenizer"):
        BagRelationModel(model_of("sued").config).predict({"text": "A sued B", "head": "A", "tail": "B"})
