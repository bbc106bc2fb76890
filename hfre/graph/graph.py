import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Self

from hfre.data import Source, read_records
from hfre.data.io.facts import read_aliases, read_facts
from hfre.data.io.spellings import Spellings
from hfre.errors import require_fraction
from hfre.extraction.extractor import Extractor
from hfre.files import PathLike
from hfre.graph import formats
from hfre.graph.bags import score_by_bags
from hfre.graph.facts import Entity, Fact, entities_of
from hfre.graph.merging import mark_new, merge
from hfre.graph.page import render_page
from hfre.hub.checkpoint import EXTRACTOR
from hfre.models import HfreModel, load_model
from hfre.models.pairs import PairModel
from hfre.records import as_names

if TYPE_CHECKING:
    import networkx

log = logging.getLogger(__name__)


@dataclass(repr=False)
class Graph:
    """Facts, best first, each with the sentences that state it. In a notebook it shows as the interactive page."""

    facts: list[Fact]

    @classmethod
    def from_records(
        cls,
        records: Source,
        model: Any = None,
        aliases: Any = None,
        facts: Any = None,
        min_score: float | None = None,
        *,
        symmetric: Collection[str] = (),
        format: str | None = None,
    ) -> Self:
        """Merge the triples of `records` that say the same thing.

        Args:
            records: What `extract` returned or wrote, or labelled data in any format.
            model: With a bag model or a factor graph, a fact's score is that of all the sentences that name both
                of its entities. Otherwise it is its best triple's.
            aliases: A table with the columns `alias` and `name`, or a dict from alias to name.
            facts: A table of known facts. Each fact of the graph is then marked `new` or not.
            min_score: Facts that score less are left out. Those without a score stay.
            symmetric: Relations that hold both ways round, besides those of `model` if it is an extractor.
            format: The format of `records`, if it is not to be recognised from the content.
        """
        require_fraction("--min-score", min_score)
        model, declared = (None, []) if model is None else _model_and_symmetric(model)
        known = model.relations if isinstance(model, PairModel) else []
        named = set(map(Spellings(known), as_names(symmetric)))
        symmetric = named.union(declared)
        alias_pairs = [] if aliases is None else read_aliases(aliases)
        table = None if facts is None else read_facts(facts)

        stream = read_records(records, format=format, relations=known)
        if isinstance(model, PairModel):
            kept = list(stream)
            merged, names = merge(kept, alias_pairs, symmetric)
            score_by_bags(merged, kept, model, names)
        else:
            merged, names = merge(stream, alias_pairs, symmetric)
        if unmet := named - {fact.relation for fact in merged}:
            log.warning("No fact has these relations, which are declared symmetric: %s.", ", ".join(sorted(unmet)))
        if min_score is not None:
            count, merged = len(merged), [fact for fact in merged if fact.score is None or fact.score >= min_score]
            log.info("Left out %d facts that score below %g.", count - len(merged), min_score)
        if table is not None:
            mark_new(merged, table, names)
        return cls(sorted(merged, key=_rank))

    @property
    def entities(self) -> list[Entity]:
        return entities_of(self.facts)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """The suffix picks the format: .html, .csv, .tsv, .xlsx, .jsonl, .graphml, .ttl, or .neo4j (a folder)."""
        formats.writer_for(path, overwrite)(self.facts, path, overwrite)

    def to_networkx(self) -> "networkx.MultiDiGraph":
        """Nodes are entity keys, and an edge's key is its relation. A symmetric fact is one edge."""
        return formats.to_networkx(self.facts)

    def __iter__(self) -> Iterator[Fact]:
        return iter(self.facts)

    def __len__(self) -> int:
        return len(self.facts)

    def __repr__(self) -> str:
        return f"<Graph of {len(self):,} facts about {len(self.entities):,} entities>"

    def _repr_html_(self) -> str:
        page = escape(render_page(self.facts, "Graph"))
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:680px;border:0" srcdoc="{page}"></iframe>'


def _model_and_symmetric(model: Any) -> tuple[HfreModel, list[str]]:
    if not isinstance(model, Extractor):
        model = load_model(model)
        if model.checkpoint_file(EXTRACTOR) is None:
            return model, []
        model = Extractor(model)
    return model.model, model.symmetric


def _rank(fact: Fact) -> tuple[float, int, str, str, str]:
    return -(1 if fact.score is None else fact.score), -len(fact.evidence), fact.head.key, fact.relation, fact.tail.key
