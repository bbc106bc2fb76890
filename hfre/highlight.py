"""Records as HTML with their mentions highlighted, for notebooks."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hfre.records import Record, Triple

MAX_RECORDS = 50

# Translucent, so that they suit light and dark themes.
_HEAD, _TAIL, _BOTH = "#3b82f640", "#f59e0b50", "#a855f740"


def records_html(records: Sequence["Record"]) -> str:
    """Each text with its heads in blue and its tails in amber, above its triples."""
    rest = len(records) - MAX_RECORDS
    return "".join(map(_record, records[:MAX_RECORDS])) + (f"<p>… and {rest:,} more records</p>" if rest > 0 else "")


def _record(record: "Record") -> str:
    triples = record.triples or []
    rows = "".join(map(_triple, triples)) or '<div style="opacity:.6">no triples</div>'
    # The classes keep MathJax from typesetting the text between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="margin:.8em 0;line-height:1.7">'
        f'<div dir="auto" style="white-space:pre-wrap">{_text(record.text, triples)}</div>'
        f'<div style="margin-left:1.5em;font-size:.92em">{rows}</div></div>'
    )


def _text(text: str, triples: list["Triple"]) -> str:
    heads = {index for triple in triples for index in range(*triple.head.span)}
    tails = {index for triple in triples for index in range(*triple.tail.span)}
    cuts = {0, len(text), *(cut for triple in triples for cut in (*triple.head.span, *triple.tail.span))}
    colours = {(True, False): _HEAD, (False, True): _TAIL, (True, True): _BOTH}
    return "".join(
        _mark(text[start:end], colours.get((start in heads, start in tails))) for start, end in pairwise(sorted(cuts))
    )


def _triple(triple: "Triple") -> str:
    notes = [] if triple.score is None else [f"{triple.score:.2f}"]
    if triple.noisy:
        notes.append(f"noisy, perhaps {triple.suggested}" if triple.suggested else "noisy")
    return (
        f"<div>{_mark(triple.head.text, _HEAD)} → <b>{escape(triple.relation)}</b> → {_mark(triple.tail.text, _TAIL)} "
        f'<span style="opacity:.6">{escape(" · ".join(notes))}</span></div>'
    )


def _mark(text: str, colour: str | None) -> str:
    if colour is None:
        return escape(text)
    return f'<mark style="background:{colour};color:inherit;padding:.1em 0;border-radius:3px">{escape(text)}</mark>'
