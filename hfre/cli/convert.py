"""`hfre convert`."""

from typing import Annotated

from cyclopts import Parameter

from hfre.data import read_records, write_records


def convert(
    *files: Annotated[str, Parameter(required=True)],
    out: str | None = None,
    format: str | None = None,
    labels: str | None = None,
    strict: bool = False,
    overwrite: bool = False,
) -> None:
    """Read any known format and write records. What was read, repaired and skipped goes to standard error.

    Parameters
    ----------
    files
        Data files, a brat folder, a named source such as fewrel:val_wiki, or - for standard input.
    out
        The file to write: .jsonl, .json, .csv, .tsv, .xlsx or .parquet. By default, JSON Lines to standard output.
    format
        records, table, fewrel, lin, opennre, zeng, hoffmann, semeval, tacred, spert, casrel, deepke, label-studio,
        doccano or brat. By default the content tells.
    labels
        A label map, which names numbered relations.
    strict
        Stop at the first bad row, even in a file large enough for a few to be skipped.
    overwrite
        Replace an existing file.
    """
    write_records(read_records(files, format=format, labels=labels, strict=strict), out, overwrite=overwrite)
