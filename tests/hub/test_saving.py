import shutil
from pathlib import Path

import pytest

import hfre
from hfre.models import BagRelationModel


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
    for moment in moments:
        with pytest.raises(hfre.InputError, match="--resume"):
            BagRelationModel.from_pretrained(moment)


def test_ctrl_c_among_the_renames_still_leaves_a_whole_model(tmp_path, monkeypatch):
    out, new, rename = tmp_path / "out", model_of("funds"), Path.replace
    model_of("sued").save_pretrained(out)
    new.save_pretrained(tmp_path / "unbroken")

    def rename_and_stop(path, target):
        monkeypatch.undo()
        rename(path, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", rename_and_stop)
    with pytest.raises(KeyboardInterrupt):
        new.save_pretrained(out)
    assert contents(out) == contents(tmp_path / "unbroken")


def test_whoever_may_read_the_config_may_read_the_weights(tmp_path):
    model_of("sued").save_pretrained(tmp_path)
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1
