"""`hfre align`."""

from typing import Annotated

from cyclopts import Parameter

from hfre.data import write_records
from hfre.data.alignment.align import DEFAULT_NEGATIVES, aligned_records


def align(
    *documents: Annotated[str, Parameter(required=True)],
    facts: str,
    aliases: str | None = None,
    out: str | None = None,
    symmetric: tuple[str, ...] = (),
    negatives: float = DEFAULT_NEGATIVES,
    seed: int = 0,
    workers: int | None = None,
    unmatched: str | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> None:
    """Label raw text from a table of facts. Coverage per relation goes to standard error.

    Parameters
    ----------
    documents
        Files or folders of text, Markdown, HTML, PDF, DOCX, JSON Lines or tables with a text column, or -.
    facts
        A table with the columns head, relation and tail.
    aliases
        A table with the columns name and alias.
    out
        The file to write: .jsonl, .json, .csv, .tsv, .xlsx or .parquet. By default, JSON Lines to standard output.
    symmetric
        Relations that hold both ways round, so that their reverse is never labelled NA.
    negatives
        About how many NA triples to keep for each true one, at most.
    seed
        Picks the NA pairs.
    workers
        How many processes match names. By default, one per core on large inputs.
    unmatched
        A CSV, TSV or XLSX file to list the facts that no sentence holds.
    format
        The documents' format, or text for plain text. By default the content tells.
    overwrite
        Replace existing files.
    """
    records = aligned_records(
        documents,
        facts,
        aliases=aliases,
        symmetric=symmetric,
        negatives=negatives,
        seed=seed,
        workers=workers,
        unmatched=unmatched,
        format=format,
        overwrite=overwrite,
        apart=[out],
    )
    write_records(records, out, overwrite=overwrite)
