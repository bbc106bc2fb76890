"""A graph as one HTML page that needs no network."""

import base64
import hashlib
import json
from collections import Counter
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from hfre.graph.facts import Fact, entities_of


def render_page(facts: list[Fact], title: str) -> str:
    script = "\n".join(map(_asset, ("layout.js", "view.js", "page.js")))
    data = json.dumps(_page_data(facts), ensure_ascii=False, separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=escape(title),
        style=_asset("page.css"),
        data=data.replace("<", "\\u003c"),  # so that no text can close the element
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),  # no other script may run
    )


def _asset(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")


def _page_data(facts: list[Fact]) -> dict[str, list[Any]]:
    """Entities, relations and sentences stand once each, and the facts point to them by number."""
    entities = {entity: number for number, entity in enumerate(entities_of(facts))}
    counts = Counter((fact.relation, fact.symmetric) for fact in facts)
    relations = {relation: number for number, (relation, _) in enumerate(counts.most_common())}
    sentences: dict[str, int] = {}
    rows = [
        [
            *(entities[fact.head], relations[fact.relation, fact.symmetric], entities[fact.tail]),
            *(_rounded(fact.score), fact.new),
            [
                [sentences.setdefault(item.sentence, len(sentences)), *item.offsets, _rounded(item.score), item.origin]
                for item in fact.evidence
            ],
        ]
        for fact in facts
    ]
    return {
        "entities": [[entity.name, sorted(entity.spellings.keys() - {entity.name})] for entity in entities],
        "relations": list(relations),
        "sentences": list(sentences),
        "facts": rows,
    }


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 4)
