"""The commands of docs/from-facts.md, as they are printed."""

import csv
import re
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def rows(path):
    with Path(path).open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def facts(table):
    return {(row["head"], row["relation"], row["tail"]) for row in table}


def test_the_tutorial_finds_the_new_facts(tmp_path, monkeypatch, run):
    shutil.copytree(ROOT / "examples" / "facts", tmp_path / "examples" / "facts")
    monkeypatch.chdir(tmp_path)
    on_the_sample = (ROOT / "docs" / "from-facts.md").read_text(encoding="utf-8").partition("## On your own text")[0]
    for command in re.findall(r"^hfre (.*)", on_the_sample, re.MULTILINE):
        code, _, messages = run(*shlex.split(command))
        assert code == 0, messages

    found = facts(row for row in rows("graph.csv") if row["new"] == "True")
    stated = facts(rows("examples/facts/new_facts.csv"))
    assert len(found & stated) >= 0.85 * max(len(found), len(stated))
    assert "Sevondo Instruments" in Path("graph.html").read_text(encoding="utf-8")
    flagged = {row["text"] for row in rows("review.csv") if row["noisy"] == "True"}
    assert "Thalvik Foods beat Vimlora Optics in the works football cup." in flagged
    assert len(flagged) < 50
