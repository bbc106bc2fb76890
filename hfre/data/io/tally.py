"""Counting what a reader repairs and skips, and deciding when the skips are too many."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from hfre.data.io.spellings import Spellings
from hfre.errors import InputError

log = logging.getLogger(__name__)

SMALL_INPUT = 100
"""Below this many rows every row matters, so one bad row is an error."""
SKIPPABLE_SHARE = 0.05
_PATIENCE = 200  # bad rows seen before an input is given up on, short of its end
_SHOWN = 10

Parsed = TypeVar("Parsed")
Rows = Iterable[tuple[int | str, Any]]
"""Each row with its number, or with words that place it. A row that could not be decoded is a `BadRow`."""


class BadRow(ValueError):
    """One row cannot be used. The message gives the cause and the remedy; the tally adds the place."""


class Tally:
    """The account of reading one input. `unit` is what its rows are numbered by."""

    def __init__(
        self, name: object, unit: str = "line", strict: bool = False, respell: Spellings | None = None
    ) -> None:
        self.name, self.unit, self.strict = str(name), unit, strict
        self.rows = 0
        self.position: int | str = 0
        self.spellings: dict[str, str] = {}  # each relation as written, and as read
        self.respell = respell or Spellings()
        self._skips: list[str] = []
        self._notes: dict[str, list[Any]] = {}

    def note(self, what: str) -> None:
        """Count one repair or doubt in the current row. `what` follows the count, as in "3 spans trimmed"."""
        self._notes.setdefault(what, [0, self.position])[0] += 1

    def parse(self, rows: Rows, parse: Callable[[Any, "Tally"], Parsed], layout: str) -> Iterator[Parsed]:
        """Parse each row, skipping a few bad ones in a large input, and report at the end."""
        for self.position, row in rows:
            self.rows += 1
            try:
                if isinstance(row, BadRow):
                    raise row
                parsed = parse(row, self)
            except (BadRow, InputError) as error:
                self._skip(str(error))
            except KeyError as error:
                self._skip(f"{error} is missing. Add it, as the {layout} format asks.")
            except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
                self._skip(f"the row is not laid out in the {layout} format ({str(error)[:100]}). Mend or remove it.")
            else:
                yield parsed
        self._report()

    def _place(self, position: int | str) -> str:
        return position if isinstance(position, str) else f"{self.unit} {position}"

    def _skip(self, cause: str) -> None:
        self._skips.append(f"{self.name}, {self._place(self.position)}: {cause}")
        if self.strict or len(self._skips) > max(_PATIENCE, SKIPPABLE_SHARE * self.rows):
            self._stop()

    def _stop(self) -> None:
        count = f" {len(self._skips):,} of the {self.rows:,} rows read cannot be used." if self._skips[1:] else ""
        raise InputError(self._skips[0] + count)

    def _report(self) -> None:
        if self._skips and (self.rows < SMALL_INPUT or len(self._skips) > SKIPPABLE_SHARE * self.rows):
            self._stop()
        for skip in self._skips[:_SHOWN]:
            log.warning("Skipped %s", skip)
        if self._skips:
            log.warning(f"{self.name}: skipped {len(self._skips):,} of {self.rows:,} rows.")
        for what, (count, first) in self._notes.items():
            log.warning(f"{self.name}: {count:,} {what} (first at {self._place(first)}).")
