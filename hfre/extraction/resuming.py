"""Extracting to a file in a way that a stopped run can go on."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from hfre.data import record_line, write_records
from hfre.data.io.reading import read_file
from hfre.data.io.tally import Tally
from hfre.data.io.writing import to_json
from hfre.errors import InputError
from hfre.extraction.documents import with_triples
from hfre.files import require_writable, sole_writer
from hfre.parallel import is_main_process, join_processes, process_count
from hfre.records import Record

log = logging.getLogger(__name__)


class Journal:
    """The records extracted so far, kept beside the output as JSON Lines until all are there.

    The file's name holds a digest of `settings`, so that a run never goes on from one with another model.
    """

    def __init__(self, out: Path, settings: object, resume: bool, overwrite: bool) -> None:
        self.out, self.overwrite = out, overwrite
        self.path = out.with_name(f"{out.name}.{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}.unfinished")
        stopped = [path for path in out.parent.glob("*.unfinished") if path.name.rsplit(".", 2)[0] == out.name]
        self.resumes = resume and self.path in stopped
        if stopped and not (self.resumes or overwrite):
            remedy = "Resume with the same model, examples and options" if resume else "Go on with --resume"
            raise InputError(f"{stopped[0]} holds a stopped run. {remedy}, or start again with --overwrite.")
        self.stale = [path for path in stopped if path != self.path]

    def run(self, documents: Iterable[Record], extract: Callable[[Iterator[Record]], Iterable[Record]]) -> None:
        documents = iter(documents)
        with sole_writer(self.out) if is_main_process() else nullcontext():
            done = self._skip_done(documents) if self.resumes else 0
            if process_count() > 1:  # or a slower process would take the new journal for a stopped run's
                join_processes().wait_for_everyone()
            if is_main_process():
                self._write(extract(documents), done)
            else:
                for _ in extract(documents):  # the main process writes, but all take part
                    pass

    def _write(self, found: Iterable[Record], done: int) -> None:
        """Add `found` after the journal's first `done` bytes, and make it the output."""
        self.out.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.path.open("ab") as file:
                file.truncate(done)
                file.writelines(record_line(record).encode() for record in found)
        except BaseException:
            if self.path.exists() and not self.path.stat().st_size:
                self.path.unlink()
            raise
        if self.out.suffix.lower() == ".jsonl":
            require_writable(self.out, self.overwrite)  # it may have appeared since the run began
            self.path.replace(self.out)
        else:
            records = read_file(self.path, Tally(self.out), "records")[1] if self.path.stat().st_size else []
            write_records(records, self.out, overwrite=self.overwrite)
        for path in (self.path, *self.stale):
            path.unlink(missing_ok=True)

    def _skip_done(self, documents: Iterator[Record]) -> int:
        """Pass over the documents that have a whole line, and return the bytes of those lines."""
        size = count = 0
        with self.path.open("rb") as file:
            for line in file:
                if not line.endswith(b"\n"):
                    break
                size, count, document = size + len(line), count + 1, next(documents, None)
                if document is None or not _is_result_for(line, document):
                    raise InputError(f"Input {count} is not the one in {self.path}. Start again with --overwrite.")
        log.info("Resuming after %d records.", count)
        return size


def _is_result_for(line: bytes, document: Record) -> bool:
    try:
        return to_json(json.loads(line) | {"triples": []}) == to_json(with_triples(document, []).to_dict())
    except (ValueError, TypeError):
        return False
