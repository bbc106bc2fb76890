"""A row's single values, checked: a text, a name or an id, a relation, a number."""

from collections.abc import Sequence
from numbers import Real
from pathlib import PurePath
from typing import Any
from uuid import UUID

from hfre.data.io.spellings import relation_key
from hfre.data.io.tally import BadRow, Tally
from hfre.records import NA

_NO_RELATION = frozenset({"na", "n/a", "no relation"})
_FLAGS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def shown(value: Any) -> str:
    """A value, cut to fit in a message."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def checked_text(text: Any) -> str:
    if not isinstance(text, str):
        raise BadRow(f"the text is {shown(text)}. Give it as a string.")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeError as error:
            raise BadRow(f"the text is not valid Unicode ({error}). Save it as UTF-8.") from None
    return text


def label(value: Any) -> str | None:
    """An id, a type or a name as a string. Empty is None."""
    if isinstance(value, str):
        return value or None
    if value is None or value != value:  # data frames hold NaN for an empty cell
        return None
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if isinstance(value, UUID | PurePath):
        return str(value)
    raise BadRow(f"{shown(value)} stands where a name or an id should. Give a string.")


def flag(cell: Any) -> Any:
    """True or False, however a table spells them. Anything else stays as it is."""
    return _FLAGS.get(str(cell).strip().lower(), cell)


def relation_name(value: Any, tally: Tally, no_relation: Sequence[str] = ()) -> str:
    """The relation as the input first spelt it, with the format's own words for "none" read as NA."""
    written = (label(value) or "").strip()
    if written not in tally.spellings:
        if not (key := relation_key(written)):
            raise BadRow("the relation is empty. Name it, or write NA for no relation.")
        denies = key in _NO_RELATION or written in no_relation
        tally.spellings[written] = NA if denies else tally.respell(written)
    if (name := tally.spellings[written]) != written:
        tally.note(f"labels {written!r} read as {name}")
    return name


def whole_number(value: Any) -> int:
    if type(value) is int:
        return value
    try:
        if not isinstance(value, bool) and float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError):
        pass
    raise BadRow(f"the offset {shown(value)} is not a whole number. Give both offsets as integers.")
