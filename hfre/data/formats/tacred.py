"""TACRED: token positions with inclusive ends, and brackets in Penn Treebank's spelling."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

from hfre.data.io.tally import Tally
from hfre.data.io.values import label, relation_name, whole_number
from hfre.data.spans.mentions import Tokens
from hfre.records import Record, Triple

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


def recognises(row: Mapping[str, Any]) -> bool:
    return {"subj_start", "obj_start"} <= row.keys()


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    written = Tokens(row.get("tokens") or row["token"])
    tokens = Tokens([_BRACKETS.get(token, token) for token in written.tokens])
    if tokens.text != written.text:
        tally.note("rows with brackets such as -LRB- restored")
    head, tail = (
        tokens.mention(row[f"{role}_start"], whole_number(row[f"{role}_end"]) + 1, tally, type=row.get(f"{role}_type"))
        for role in ("subj", "obj")
    )
    triple = Triple(head, relation_name(row["relation"], tally), tail)
    return Record(tokens.text, [triple], label(row.get("id")), [head, tail], meta=_dependencies(row, tokens))


def _dependencies(row: Mapping[str, Any], tokens: Tokens) -> dict[str, Any] | None:
    """Per token: its offsets, the index of its governor (-1 for the root) and the dependency's name."""
    if not row.get("stanford_head") or not row.get("stanford_deprel"):
        return None
    starts = accumulate((len(token) + 1 for token in tokens.tokens), initial=0)
    arcs = zip(pairwise(starts), row["stanford_head"], row["stanford_deprel"], strict=True)
    return {"dependencies": [[start, after - 1, int(governor) - 1, name] for (start, after), governor, name in arcs]}
