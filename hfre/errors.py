"""What a user can mend. The command line prints an error without a traceback and exits 2."""

import difflib
import logging
from collections import Counter
from collections.abc import Collection, Iterable
from importlib.util import find_spec

log = logging.getLogger(__name__)


class InputError(ValueError):
    """Bad data, a bad option or a bad checkpoint. The message names the place, the cause and the remedy."""


def require_fraction(option: str, value: float | None) -> None:
    if value is not None and not 0 <= value <= 1:
        raise InputError(f"{option} is {value}. It must be between 0 and 1.")


def require_options(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            closest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise InputError(f"There is no option {name!r}. Did you mean {closest!r}?")


def require_extra(extra: str, need: str, *modules: str) -> None:
    """`need` names what the user asked for, which takes the `modules` of that optional group of dependencies."""
    if not all(map(find_spec, modules)):
        raise InputError(f'{need} needs an extra. In hfre\'s folder, run: pip install ".[{extra}]"')


def commonest(names: Counter[str]) -> str:
    """As many of `names` as suit a message."""
    return ", ".join(name for name, _ in names.most_common(10))


def warn_of_unknown(relations: Counter[str], outcome: str) -> None:
    """Say what becomes of the data, if any, whose `relations` the model lacks."""
    if relations:
        log.warning(
            "%d %s, since the model lacks their relations: %s.", relations.total(), outcome, commonest(relations)
        )
