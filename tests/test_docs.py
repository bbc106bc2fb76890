"""The manual's Python blocks run, and its links lead somewhere."""

import os
import re
import shutil
from pathlib import Path

import pytest

from hfre.models import FewShotTripleModel

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("model_cards/*.md")])


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p) and p.parent.name != "model_cards"], ids=name)
def test_python_blocks_run(page, tmp_path, monkeypatch, request, tiny_encoder):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hfre.training.bags.settings.DEFAULT_ENCODER", tiny_encoder)
    if not os.environ.get("HFRE_DOWNLOADS"):
        tiny = request.getfixturevalue("trained_span")
        monkeypatch.setattr("hfre.models.load_bundled", lambda: FewShotTripleModel.from_pretrained(tiny))
    exec(compile("\n".join(blocks(page)), name(page), "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
