"""Files as text, lines and JSON, within stated limits."""

import gzip
import io
import logging
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

import chardet
import jiter

from hfre.data.io.tally import BadRow, Rows
from hfre.errors import InputError
from hfre.files import PathLike, expanded

log = logging.getLogger(__name__)

MAX_LINE = 64 * 2**20
"""Characters in one line, cell or document."""
MAX_WHOLE = 2**30
"""Size of what has to be read at once: a JSON array, or an unpacked XLSX or DOCX."""

FENCE = "```"
"""Starts the lines around data that was copied out of Markdown."""

_SAMPLE = 2**20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030")


@lru_cache(maxsize=2)  # a file is opened once to tell its format and again to read it
def _encoding(path: Path, sample: bytes) -> str:
    found = chardet.detect(sample, max_bytes=2 * _SAMPLE, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    encoding = "utf-8" if found["encoding"] in (None, "ascii") else found["encoding"]
    if not encoding.lower().startswith("utf"):
        log.warning(f"{path} is not UTF-8 and was read as {encoding}. If its letters look wrong, save it as UTF-8.")
    return encoding


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[IO[str]]:
    """Open a text file, gzipped or not, in the encoding that it was saved in."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as binary:
            encoding = _encoding(path, binary.read(_SAMPLE) + binary.readline(_SAMPLE))
            binary.seek(0)
            yield io.TextIOWrapper(binary, encoding, newline=newline)
    except UnicodeError as error:
        raise InputError(f"{path} is not readable as text ({error}). Save it as UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged archive ({error}). Copy or download it again.") from None


def read_text(path: Path, limit: int = MAX_LINE) -> str:
    """The whole file, with its line ends as they are, so that offsets count the file's own characters."""
    with open_text(path, newline="") as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"{path} is over the limit of {limit:,} characters. Split it, or save it as JSON Lines.")
    return text


def inner_suffix(path: Path) -> str:
    """In lower case, and `.csv` for `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def first_bytes(path: Path) -> bytes:
    """Enough of the file to tell a binary format by."""
    with path.open("rb") as stream:
        return stream.read(64)


def read_start(path: Path) -> str:
    """Enough of the file to tell its format."""
    with open_text(path) as stream:
        return stream.read(2**16).lstrip()


def bounded_lines(stream: IO[str], name: object) -> Iterator[str]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{name}, line {number}: over the limit of {MAX_LINE:,} characters. Split the line.")
        yield line


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold data."""
    with open_text(path) as stream:
        for number, line in enumerate(bounded_lines(stream, path), 1):
            if not line.isspace() and not line.startswith(FENCE):
                yield number, line


def json_line(line: str) -> Any:
    """The line's value, or a `BadRow` in its place."""
    try:
        return jiter.from_json(line.lstrip("\ufeff").encode(errors="surrogateescape"))  # joined files keep their marks
    except ValueError as error:
        cause = re.sub(r"line \d+ ", "", str(error))
        return BadRow(f"not valid JSON ({cause}). Write one whole object on each line.")


def json_lines(path: Path) -> Rows:
    return ((number, json_line(line)) for number, line in numbered_lines(path))


def read_json(path: Path) -> Any:
    try:
        return jiter.from_json(read_text(path, MAX_WHOLE).encode())
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Mend it there, or export it again.") from None


@contextmanager
def foreign_file(path: Path, kind: str) -> Iterator[None]:
    """Around another library's parser, which may raise anything at a damaged file."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WHOLE:
                    raise InputError(f"{path} unpacks to over the limit of {MAX_WHOLE:,} bytes. Split it.")
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind} ({str(error)[:200]}). Save or export it again.") from error


def existing_file(path: PathLike, or_folder: bool = False) -> Path:
    path = expanded(path)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises at a long text given in place of a path)
        raise InputError(f"{str(path)[:300]} does not exist. Check the path.")
    if path.is_dir() and not or_folder:
        raise InputError(f"{path} is a folder. Name a file in it.")
    return path
