"""One spelling for each relation, whatever case or spacing a row gives it."""

from collections.abc import Iterable

from hfre.records import normalise


def relation_key(relation: str) -> str:
    """What the spellings of one relation have in common."""
    return normalise(relation.replace("_", " ")).rstrip(".")


class Spellings:
    """Called with a relation, it gives the spelling among `known`, or else the first that it was called with."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = dict.fromkeys(known)
        self._first = {relation_key(name): name for name in reversed(self._known)}

    def __call__(self, relation: str) -> str:
        return relation if relation in self._known else self._first.setdefault(relation_key(relation), relation)
