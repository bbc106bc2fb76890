"""Distant supervision: a sentence that names both ends of a known fact is labelled with it."""

import multiprocessing
import os
import re
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, Any

from hfre.data.alignment.coverage import Coverage
from hfre.data.alignment.labelling import Labeller, as_record
from hfre.data.io.documents import in_chunks, read_documents
from hfre.data.io.reading import Source
from hfre.data.io.rows import is_table
from hfre.data.io.table_writing import check_table_path, write_table
from hfre.errors import InputError
from hfre.files import PathLike
from hfre.parallel import progress_bar
from hfre.records import Record, as_names

if TYPE_CHECKING:
    import datasets


DEFAULT_NEGATIVES = 10.0
_PATH_LIKE = re.compile(r"[!-~]+|[^\n]*(/|\w\.[a-z]{2,7})")
_BATCH_CHARACTERS = 2**16
_BATCHES_WORTH_A_POOL = 16
_MAX_WORKERS = 8  # about as many as the reading process can feed


def align(documents: Source, facts: Source, **options: Any) -> "datasets.Dataset":
    """Label text from a table of facts, giving one record for each sentence that holds a labelled pair.

    Args:
        documents: Files, folders, a Dataset, records, or texts, such as a list or a column of them.
        facts: A table with the columns head, relation and tail, or a list of such tuples.
        **options: Those of `aligned_records`, such as `aliases` and `negatives`.
    """
    from hfre.data.io.arrow import as_dataset

    if isinstance(documents, Iterable) and not (isinstance(documents, str | Mapping) or is_table(documents)):
        documents = _with_texts_as_records(documents)
    return as_dataset(aligned_records(documents, facts, **options))


def _with_texts_as_records(items: Iterable[Any]) -> Iterator[Any]:
    """A string is a text unless it is a path that exists or, before the first text, is shaped like a path."""
    has_texts = False
    for item in items:
        is_text = isinstance(item, str) and not os.path.exists(item)  # noqa: PTH110 (Path.exists raises at a long text)
        has_texts = has_texts or (is_text and not _PATH_LIKE.fullmatch(item))
        yield Record(item) if is_text and has_texts else item


def aligned_records(
    documents: Source,
    facts: Source,
    *,
    aliases: Source | None = None,
    symmetric: Collection[str] = (),
    negatives: float = DEFAULT_NEGATIVES,
    seed: int = 0,
    workers: int | None = None,
    unmatched: PathLike | None = None,
    format: str | None = None,
    overwrite: bool = False,
    apart: Collection[object] = (),
) -> Iterator[Record]:
    """The records of `align`, streamed. Sentences wait on disk until the share of NA pairs to keep is known.

    Args:
        aliases: A table with the columns name and alias, or a dict of alias to name.
        symmetric: Relations that hold both ways round, so that their reverse is never NA.
        negatives: About how many NA triples to keep for each true one, at most.
        seed: Picks the NA pairs.
        workers: How many processes match names. By default, one per core on large inputs.
        unmatched: A CSV, TSV or XLSX file to list the facts that no sentence holds.
        format: The documents' format. By default the content tells.
        overwrite: Replace an existing `unmatched` file.
        apart: Files that are no documents even in a folder of them, such as where the records are written.
    """
    if not negatives >= 0 or (workers is not None and workers < 1):
        raise InputError("negatives must be 0 or more, and workers 1 or more.")
    if unmatched is not None:
        check_table_path(unmatched, overwrite)
    labeller, coverage = Labeller(facts, aliases, seed, as_names(symmetric)), Coverage()
    texts = read_documents(documents, format=format, in_passages=True, apart=(facts, aliases, *apart))
    batches = in_chunks(texts, _BATCH_CHARACTERS)
    with tempfile.TemporaryFile() as spool:
        with progress_bar("Aligning", unit=" sentences") as bar:
            for lines, part in _labelled(labeller, batches, workers):
                spool.write(lines)
                coverage.add(part)
                bar.update(part.sentences)
        share = negatives * coverage.positives / coverage.negatives if coverage.positives and coverage.negatives else 0
        spool.seek(0)
        for line in spool:
            if record := as_record(line, share):
                coverage.count_written(record)
                record.id = f"{record.id or ''}#{coverage.records}"
                yield record
    coverage.report(labeller.knowledge)
    if unmatched is not None:
        rows = ([fact.head, fact.relation, fact.tail] for fact in coverage.unmatched(labeller.knowledge))
        write_table(unmatched, ["head", "relation", "tail"], rows, overwrite)


_labeller: Labeller  # a worker's own


def _start_worker(labeller: Labeller) -> None:
    global _labeller
    _labeller = labeller
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If the parent is killed, its workers would wait for work for ever, each holding the tables."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _label_in_worker(documents: list[Record]) -> tuple[bytes, Coverage]:
    return _labeller(documents)


def _labelled(
    labeller: Labeller, batches: Iterator[list[Record]], workers: int | None
) -> Iterator[tuple[bytes, Coverage]]:
    """The batches' results in order, with only a few in flight."""
    forks = sys.platform == "linux"  # a fork shares the tables; elsewhere each worker must be sent a copy
    if workers is None:
        yield from map(labeller, islice(batches, _BATCHES_WORTH_A_POOL))
        workers = min(len(os.sched_getaffinity(0)), _MAX_WORKERS) if forks else 1
    if workers == 1:
        yield from map(labeller, batches)
        return
    context = multiprocessing.get_context("fork" if forks else None)
    with ProcessPoolExecutor(workers, context, _start_worker, (labeller,)) as pool:
        pending: deque[Future] = deque()
        for batch in batches:
            pending.append(pool.submit(_label_in_worker, batch))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
