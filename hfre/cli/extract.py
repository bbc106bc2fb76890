import logging
import os
import queue
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from hfre.cli.report import print_triples
from hfre.data import check_output, read_documents, write_records
from hfre.errors import InputError
from hfre.extraction.extractor import Extractor
from hfre.extraction.resuming import Journal
from hfre.files import expanded
from hfre.models.fewshot.bundled import BUNDLED
from hfre.nn.devices import InferencePrecision
from hfre.parallel import is_main_process, process_count, progress_bar
from hfre.records import Record

log = logging.getLogger(__name__)


def extract(
    *inputs: str,
    examples: str | None = None,
    model: str | None = None,
    entities: str | None = None,
    ner: str | None = None,
    symmetric: tuple[str, ...] = (),
    threshold: float | None = None,
    top_k: int | None = None,
    out: Path | None = None,
    pretty: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    format: str | None = None,
    device: str | None = None,
    precision: InferencePrecision = "auto",
) -> None:
    """Find triples in text. Writes one record per input, in order.

    Parameters
    ----------
    inputs
        Text files, folders, JSON Lines, tables with a `text` column, or `-` for standard input.
    examples
        A few examples of each relation, such as a table of text, head, relation and tail.
    model
        A checkpoint or a saved extractor, by folder or Hub name. The default is the bundled model.
    entities
        A file of names. Where a text brings no mentions, only these are candidates.
    ner
        For a bag model or a factor graph: the Hub model that finds names.
    symmetric
        The relations among the examples that hold both ways.
    threshold
        The lowest score to emit. The default is the model's own, and at least 0.5 for names from a NER model.
    top_k
        The most triples for one input.
    out
        A file, whose suffix picks the format. The default is JSON Lines on standard output.
    pretty
        Print triples for reading, not as JSON.
    resume
        Go on with a stopped run that had the same --out.
    overwrite
        Replace --out if it exists.
    format
        The format of the inputs, or `text`, if it is not to be recognised.
    device
        By default the GPU, if there is one.
    precision
        `auto` is the fastest that the device has hardware for. `int8` is faster still on a CPU.
    """
    out = None if out is None or out == Path("-") else expanded(out)
    if not inputs:
        raise InputError("Name the text to read: hfre extract FILE_OR_FOLDER --examples FILE, or - for standard input.")
    if model is None and examples is None:
        raise InputError("Say what to extract: add --examples FILE, or --model with a trained model.")
    if (pretty and out) or (resume and not out):
        raise InputError("--pretty prints, and takes no --out. --resume needs the --out of the stopped run.")
    if "-" in inputs and process_count() > 1:
        raise InputError("Several processes cannot share standard input. Name files instead.")
    check_output(out, overwrite)
    # On a CPU, torch keeps the kernels of 1,024 shapes. Batches of text seldom repeat one, so they only fill memory.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    documents = read_documents(list(inputs), format=format, apart=(out, examples, entities))
    extractor = Extractor(
        model or BUNDLED, examples, symmetric=symmetric, entities=entities, ner=ner, device=device, precision=precision
    )

    def found(documents: Iterator[Record]) -> Iterator[Record]:
        groups = _as_they_come(documents) if "-" in inputs else [documents]
        return _counted(record for group in groups for record in extractor.stream(group, threshold, top_k))

    if out is not None:
        learnt = extractor.model.config.training, extractor.examples, extractor.symmetric, extractor.threshold
        settings = model, learnt, entities and _read(entities), ner, threshold, top_k, precision
        Journal(out, settings, resume, overwrite).run(documents, found)
    elif not is_main_process():
        for _ in found(documents):
            pass
    elif pretty:
        print_triples(found(documents))
    else:
        write_records(found(documents))


def _read(source: str) -> bytes:
    return path.read_bytes() if (path := expanded(source)).is_file() else source.encode()


def _counted(records: Iterable[Record]) -> Iterator[Record]:
    texts = triples = 0
    with progress_bar("Extracting", unit=" texts") as bar:
        for record in records:
            texts, triples = texts + 1, triples + len(record.triples or ())
            bar.update()
            yield record
    log.info(f"Found {triples:,} triples in {texts:,} texts.")


def _as_they_come(documents: Iterator[Record]) -> Iterator[list[Record]]:
    """Groups of whatever has arrived, so that a slow pipe is answered at once and a fast one in large batches."""
    arrived: queue.Queue[Record | Exception | None] = queue.Queue(2048)

    def read() -> None:
        try:
            for document in documents:
                arrived.put(document)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        group = [arrived.get(), *(arrived.get() for _ in range(arrived.qsize()))]
        yield [item for item in group if isinstance(item, Record)]
        if isinstance(group[-1], Exception):
            raise group[-1]
        if group[-1] is None:
            return
