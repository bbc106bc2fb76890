"""Reading, writing and arranging records."""

from importlib import import_module
from typing import Any

from hfre.data.alignment.align import align
from hfre.data.formats import FORMATS
from hfre.data.io.documents import read_documents
from hfre.data.io.facts import Fact, Name, read_aliases, read_entities, read_facts
from hfre.data.io.labels import read_label_map
from hfre.data.io.reading import Source, read_records
from hfre.data.io.table_writing import write_table
from hfre.data.io.writing import check_output, record_line, write_records
from hfre.data.spans.names import NameMatcher

# These need `datasets`, which is slow to import.
_HOMES = {
    "FewShotEpisodeBuilder": "episodes.builder",
    "Nyt10Builder": "bags.builder",
    "load_dataset": "io.arrow",
}

__all__ = [
    "FORMATS",
    "Fact",
    "Name",
    "NameMatcher",
    "Source",
    "align",
    "check_output",
    "read_aliases",
    "read_documents",
    "read_entities",
    "read_facts",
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
