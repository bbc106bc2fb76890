"""A graph's facts in each file format. Every file appears whole or not at all."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from hfre.data import write_table
from hfre.data.io.writing import one_line
from hfre.errors import InputError
from hfre.files import PathLike, require_writable, whole_file, whole_folder
from hfre.graph.facts import Entity, Fact, entities_of
from hfre.graph.page import render_page
from hfre.records import without_none

if TYPE_CHECKING:
    import networkx

Writer = Callable[[list[Fact], PathLike, bool], None]

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TURTLE_PREFIXES = """\
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix hfre: <urn:hfre:term:> .
"""


def writer_for(path: PathLike, overwrite: bool) -> Writer:
    """Call it before long work too: it refuses an unknown suffix and a path that is taken."""
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise InputError(f"{path}: the suffix picks the graph's format. Use one of {', '.join(_WRITERS)}.")
    require_writable(path, overwrite, is_folder=suffix == ".neo4j")
    return _WRITERS[suffix]


def _summary(fact: Fact) -> dict[str, Any]:
    """What formats with flat values hold of a fact: its best sentence stands for the evidence."""
    best = fact.evidence[0]
    return {
        "score": fact.score,
        "new": fact.new,
        "symmetric": fact.symmetric,
        "evidence": len(fact.evidence),
        "sentence": " ".join(best.sentence.split()),
        "origin": best.origin,
    }


_SUMMARY_TYPES = {"score": "double", "new": "boolean", "symmetric": "boolean", "evidence": "int"}
_SUMMARY_TYPES |= {"sentence": "string", "origin": "string"}


def _write_lines(lines: Iterable[str], path: PathLike, overwrite: bool) -> None:
    with whole_file(path, overwrite) as partial, partial.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def _write_page(facts: list[Fact], path: PathLike, overwrite: bool) -> None:
    _write_lines([render_page(facts, Path(path).stem)], path, overwrite)


def _write_json_lines(facts: list[Fact], path: PathLike, overwrite: bool) -> None:
    _write_lines((one_line(fact.to_dict()) for fact in facts), path, overwrite)


def _write_table(facts: list[Fact], path: PathLike, overwrite: bool) -> None:
    """A table of facts, which `align` and `--facts` read back."""
    rows = ([f.head.name, f.relation, f.tail.name, *_summary(f).values(), f.head.id, f.tail.id] for f in facts)
    write_table(path, ["head", "relation", "tail", *_SUMMARY_TYPES, "head_id", "tail_id"], rows, overwrite)


def to_networkx(facts: list[Fact]) -> "networkx.MultiDiGraph":
    import networkx

    graph = networkx.MultiDiGraph()
    for entity in entities_of(facts):
        graph.add_node(entity.key, **without_none(label=entity.name, type=entity.type))
    for fact in facts:
        graph.add_edge(
            fact.head.key, fact.tail.key, fact.relation, relation=fact.relation, **without_none(**_summary(fact))
        )
    return graph


def _write_graphml(facts: list[Fact], path: PathLike, overwrite: bool) -> None:
    import networkx

    def cleaned(values: dict[str, Any]) -> dict[str, Any]:
        return {name: _NOT_IN_XML.sub("\ufffd", v) if isinstance(v, str) else v for name, v in values.items()}

    # GraphML wants ids that are unique across edges too, and XML cannot hold control characters at all.
    graph, safe = to_networkx(facts), networkx.MultiDiGraph()
    ids = {key: _NOT_IN_XML.sub(lambda match: ascii(match[0]), key) for key in graph}
    safe.add_nodes_from((ids[key], cleaned(values)) for key, values in graph.nodes(data=True))
    for number, (head, tail, values) in enumerate(graph.edges(data=True)):
        safe.add_edge(ids[head], ids[tail], f"e{number}", **cleaned(values | {"label": values["relation"]}))
    with whole_file(path, overwrite) as partial:
        networkx.write_graphml_xml(safe, partial)


def _write_turtle(facts: list[Fact], path: PathLike, overwrite: bool) -> None:
    _write_lines(_turtle(facts), path, overwrite)


def _turtle(facts: list[Fact]) -> Iterator[str]:
    """Each fact as a plain triple, and again as an `rdf:Statement` that carries its score and evidence."""

    def iri(kind: str, name: str) -> str:
        return f"<urn:hfre:{kind}:{quote(name, safe='')}>"

    def properties(**values: Any) -> str:
        # JSON's strings, booleans and numbers are Turtle's too.
        return "".join(f" hfre:{name} {one_line(value)} ;" for name, value in without_none(**values).items())

    yield _TURTLE_PREFIXES
    for relation, symmetric in {fact.relation: fact.symmetric for fact in facts}.items():
        kind = "owl:SymmetricProperty" if symmetric else "rdf:Property"
        yield f"{iri('relation', relation)} a {kind} ; rdfs:label {one_line(relation)} ."
    for entity in entities_of(facts):
        yield f"{iri('entity', entity.key)}{properties(type=entity.type)} rdfs:label {one_line(entity.name)} ."
    for fact in facts:
        head, relation, tail = (
            iri("entity", fact.head.key),
            iri("relation", fact.relation),
            iri("entity", fact.tail.key),
        )
        yield f"\n{head} {relation} {tail} ."
        yield f"[] a rdf:Statement ; rdf:subject {head} ; rdf:predicate {relation} ; rdf:object {tail} ;"
        yield f"  {properties(score=fact.score, new=fact.new)}"
        for item in fact.evidence:
            offsets = dict(
                zip(("headStart", "headEnd", "tailStart", "tailEnd"), (*item.head.span, *item.tail.span), strict=True)
            )
            about = properties(
                sentence=item.sentence, record=item.record, source=item.source, score=item.score, **offsets
            )
            yield f"   hfre:evidence [{about} ] ;"
        yield "."


def _write_neo4j(facts: list[Fact], path: PathLike, overwrite: bool) -> None:
    """The two files that `neo4j-admin database import` takes. They are not for spreadsheets: values are exact."""
    numbers: dict[Entity, int] = {entity: number for number, entity in enumerate(entities_of(facts))}
    nodes = [[number, entity.key, entity.name, entity.type, "Entity"] for entity, number in numbers.items()]
    edges = [[numbers[fact.head], numbers[fact.tail], fact.relation, *_summary(fact).values()] for fact in facts]
    tables: dict[str, list[list[Any]]] = {
        "nodes.csv": [[":ID", "key", "name", "type", ":LABEL"], *nodes],
        "relationships.csv": [[":START_ID", ":END_ID", ":TYPE", *map(":".join, _SUMMARY_TYPES.items())], *edges],
    }
    with whole_folder(path, overwrite) as folder:
        for name, rows in tables.items():
            with (folder / name).open("w", encoding="utf-8", newline="") as stream:
                # The importer reads any spelling but `true` as false.
                csv.writer(stream).writerows([one_line(v) if isinstance(v, bool) else v for v in row] for row in rows)


_WRITERS: dict[str, Writer] = {
    ".html": _write_page,
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), _write_table),
    ".jsonl": _write_json_lines,
    ".graphml": _write_graphml,
    ".ttl": _write_turtle,
    ".neo4j": _write_neo4j,
}
