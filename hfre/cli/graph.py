import logging
from pathlib import Path

from hfre.graph import Graph
from hfre.graph.formats import writer_for
from hfre.parallel import is_main_process

log = logging.getLogger(__name__)


def graph(
    records: list[str],
    /,
    *,
    out: Path,
    model: str | None = None,
    aliases: Path | None = None,
    facts: Path | None = None,
    min_score: float | None = None,
    symmetric: tuple[str, ...] = (),
    format: str | None = None,
    overwrite: bool = False,
) -> None:
    """Merge triples into a graph of facts, each with a score and the sentences that state it.

    Parameters
    ----------
    records
        What `hfre extract` wrote, or labelled files in any format. `-` is standard input.
    out
        The suffix picks the format: .html, .csv, .tsv, .xlsx, .jsonl, .graphml, .ttl, or .neo4j (a folder).
    model
        A bag model or factor graph, to score each fact by all the sentences that name both of its entities.
    aliases
        A table with the columns alias and name.
    facts
        A table of known facts. Each fact of the graph is marked as new or not.
    min_score
        Leave out facts that score less.
    symmetric
        Relations that hold both ways round, besides those of a saved extractor given as --model.
    format
        The format of the records, if it is not to be recognised from their content.
    overwrite
        Replace the output if it exists.
    """
    writer_for(out, overwrite)
    merged = Graph.from_records(records, model, aliases, facts, min_score, symmetric=symmetric, format=format)
    if is_main_process():
        merged.save(out, overwrite)
    new = "" if facts is None else f" ({sum(bool(fact.new) for fact in merged)} new)"
    log.info("Wrote %d facts%s about %d entities to %s.", len(merged), new, len(merged.entities), out)
