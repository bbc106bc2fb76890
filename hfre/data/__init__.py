"""Reading, writing and arranging records."""

from importlib import import_module
from typing import Any

from hfre.data.formats import FORMATS
from hfre.data.labels import read_label_map
from hfre.data.reading import Source, read_records
from hfre.data.tables import write_table
from hfre.data.writing import check_output, record_line, write_records

# These need `datasets`, which is slow to import.
_HOMES = {
    "FewShotEpisodeBuilder": "episode_builder",
}

__all__ = [
    "FORMATS",
    "Source",
    "check_output",
    "read_label_map",
    "read_records",
    "record_line",
    "write_records",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hfre.data' has no attribute {name!r}")
    return getattr(import_module(f"hfre.data.{_HOMES[name]}"), name)
