import csv
import json

import networkx
import openpyxl
import pytest
import rdflib
from rdflib import RDF, RDFS

from hfre import Graph, InputError
from hfre.data import write_records
from hfre.data.io.facts import read_facts
from tests.graph import awkward
from tests.tiny import corpus, sentence

SUFFIXES = [".html", ".csv", ".tsv", ".xlsx", ".jsonl", ".graphml", ".ttl", ".neo4j"]


@pytest.fixture
def graph():
    return Graph.from_records(awkward.records(), facts=[min(awkward.facts())])


@pytest.fixture
def saved(graph, tmp_path):
    def saved(suffix):
        graph.save(tmp_path / f"kg{suffix}")
        return tmp_path / f"kg{suffix}"

    return saved


def scores(graph):
    return {(fact.head.name, fact.relation, fact.tail.name): (fact.score, fact.new) for fact in graph}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_graph_holds_the_awkward_facts(graph):
    assert scores(graph).keys() == awkward.facts()
    assert sum(not fact.new for fact in graph) == 1


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl"])
def test_an_output_is_a_table_of_facts_again(saved, suffix):
    assert {(fact.head, fact.relation, fact.tail) for fact in read_facts(saved(suffix))} == awkward.facts()


def test_no_cell_is_a_formula(saved, graph):
    rows = table(saved(".csv"))
    assert [float(row["score"]) for row in rows] == [fact.score for fact in graph]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    cells = [cell for row in openpyxl.load_workbook(saved(".xlsx")).active for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=SUM")} == {"s"}


def test_json_lines_hold_all_the_evidence(saved):
    texts = {record.id: record.text for record in awkward.records()}
    for fact in map(json.loads, saved(".jsonl").read_bytes().splitlines()):
        (evidence,) = fact["evidence"]
        assert texts[evidence["record"]][evidence["tail"]["start"] : evidence["tail"]["end"]] == fact["tail"]


def test_networkx_and_graphml(saved, graph):
    for network in (graph.to_networkx(), networkx.read_graphml(saved(".graphml"))):
        names = dict(network.nodes(data="label"))
        edges = network.edges(data=True)
        found = {(names[h], edge["relation"], names[t]): (edge["score"], edge["new"]) for h, t, edge in edges}
        assert found == scores(graph)


def test_turtle(saved, graph):
    store, term = rdflib.Graph().parse(saved(".ttl")), rdflib.Namespace("urn:hfre:term:")
    found = {}
    for statement in store.subjects(RDF.type, RDF.Statement):
        triple = tuple(store.value(statement, role) for role in (RDF.subject, RDF.predicate, RDF.object))
        assert triple in store
        names = tuple(str(store.value(part, RDFS.label)) for part in triple)
        found[names] = float(store.value(statement, term.score)), store.value(statement, term.new).toPython()
        assert str(store.value(store.value(statement, term.evidence), term.sentence)) == f"𝒜 {names[0]} met {names[2]}"
    assert found == scores(graph)


def test_neo4j(saved, graph):
    folder = saved(".neo4j")
    names = {row[":ID"]: row["name"] for row in table(folder / "nodes.csv")}
    found = {
        (names[row[":START_ID"]], row[":TYPE"], names[row[":END_ID"]]): (
            float(row["score:double"]),
            json.loads(row["new:boolean"]),
        )
        for row in table(folder / "relationships.csv")
    }
    assert found == scores(graph)


def test_control_characters_break_no_format(tmp_path):
    graph = Graph.from_records([sentence(f"A{odd}B", "sued", "Tarn\nWorks") for odd in "\x00\x01\ufffe\u2028"])
    for suffix in SUFFIXES:
        graph.save(tmp_path / f"kg{suffix}")
    assert len(networkx.read_graphml(tmp_path / "kg.graphml")) == len(graph.entities) == 5
    assert len(list(rdflib.Graph().parse(tmp_path / "kg.ttl").subjects(RDF.type, RDF.Statement))) == 4
    assert all(len(path.read_bytes().splitlines()) in (5, 6) for path in (tmp_path / "kg.neo4j").iterdir())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_empty_graph_is_written_and_never_over_another(tmp_path, suffix):
    graph, path = Graph.from_records([{"text": "Nothing here.", "triples": []}]), tmp_path / f"kg{suffix}"
    graph.save(path)
    with pytest.raises(InputError, match="already exists"):
        graph.save(path)
    graph.save(path, overwrite=True)


def test_the_command(run, tmp_path):
    write_records([*corpus(1, ["sued"]), sentence("Noor", "left", "TW")], tmp_path / "found.jsonl")
    (tmp_path / "aliases.csv").write_text("Name;Alias\nTarn Works;TW\n")
    (tmp_path / "facts.csv").write_text("subject,predicate,object\nNoor,left,Tarn Works\n")
    tables = ["--aliases", tmp_path / "aliases.csv", "--facts", tmp_path / "facts.csv"]
    code, out, err = run("graph", tmp_path / "found.jsonl", *tables, "--out", tmp_path / "kg.CSV")
    assert (code, out, "2 facts (1 new)" in err) == (0, "", True)
    assert {row["relation"]: row["new"] for row in table(tmp_path / "kg.CSV")} == {"sued": "True", "left": "False"}
    code, _, err = run("graph", tmp_path / "absent.jsonl", "--out", tmp_path / "kg.png")
    assert (code, ".graphml" in err) == (2, True)
