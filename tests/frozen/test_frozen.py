"""Checkpoints of every released format must load, and give the scores that they gave when they were saved."""

import json

import pytest

from hfre.models.base import FORMAT_VERSION
from tests.frozen.freeze import FROZEN, outputs

EXPECTED = {
    f"{path.parent.name}/{name}": scores
    for path in sorted(FROZEN.glob("format-*/expected.json"))
    for name, scores in json.loads(path.read_text()).items()
}


def test_every_format_is_frozen():
    assert {name.split("/")[0] for name in EXPECTED} == {f"format-{n}" for n in range(1, FORMAT_VERSION + 1)}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_frozen_checkpoint_gives_its_scores(name):
    assert outputs(FROZEN / name) == pytest.approx(EXPECTED[name], abs=1e-4)
