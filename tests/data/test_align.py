import json
import signal
import subprocess
import sys

import pandas
import pytest
from datasets import Dataset

import hfre
from hfre import Record
from hfre.data import Fact, read_facts, read_records
from hfre.data.alignment.align import aligned_records
from tests.data.samples import facts_in, save

FACTS = [("Ida", "born_in", "Lund"), ("Ida", "lives_in", "Lund"), ("Bo", "works_for", "Orla Ltd")]


def aligned(texts, facts=FACTS, **options):
    return list(aligned_records([Record(text) for text in texts], facts, **options))


def test_a_pair_keeps_all_its_relations_within_one_sentence():
    [record] = aligned(["Bo slept. Orla Ltd grew. Ida left, and then Ida saw Lund."])
    assert facts_in([record]) == FACTS[:2] and not record.complete
    assert record.triples[0].head.span == (19, 22)


def test_a_name_may_hold_a_sentence_end():
    assert facts_in(aligned(["Bo joined Wow! Media today."], [("Bo", "at", "Wow! Media")])) == [
        ("Bo", "at", "Wow! Media")
    ]


def test_a_second_run_does_not_label_its_own_output(run, tmp_path):
    save(tmp_path / "a.txt", "Ida saw Lund.")
    facts, out = save(tmp_path / "facts.csv", "head,relation,tail\nIda,born_in,Lund\n"), tmp_path / "train.jsonl"
    for _ in range(2):
        assert run("align", tmp_path, "--facts", facts, "--out", out, "--overwrite")[0] == 0
        assert facts_in(read_records(out)) == FACTS[:1]


@pytest.mark.parametrize("column", [list, iter, pandas.Series, lambda texts: Dataset.from_dict({"t": texts})["t"]])
def test_texts_may_come_as_a_column_in_which_some_are_one_word(column):
    assert hfre.align(column(["Ida saw Lund.", "Thanks", "Ida left Lund."]), FACTS).num_rows == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_the_workers_end_when_their_parent_is_killed():
    script = """
import os, signal, hfre
def texts():
    yield from ["Ida saw Lund. " * 5000] * 3
    os.kill(os.getpid(), signal.SIGKILL)
hfre.align(texts(), [("Ida", "saw", "Lund")], workers=2)
"""
    # The pipe closes only when the last process that holds it has ended.
    done = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, timeout=120)
    assert done.returncode == -signal.SIGKILL


def test_a_number_is_not_found_inside_another():
    texts = ["Orla has 3,500 staff.", "Orla earned $500.7 million.", "Orla has 500, and grows."]
    assert [record.text for record in aligned(texts, [("Orla", "staff", "500")])] == texts[2:]


def test_ids_from_two_database_tables_are_refused():
    facts = [Fact("Ida", "works_for", "Orla", "1", "2"), Fact("Bo", "works_for", "Tarn", "2", "1")]
    with pytest.raises(hfre.InputError, match="the id 1 is 'Ida' as a head and 'Tarn' as a tail"):
        aligned(["Tarn sued Orla."], facts)
    shared = [facts[0], Fact("Orla", "employs", "Ida", "2", "1")]
    assert len(facts_in(aligned(["Ida is at Orla."], shared))) == 2


def test_ids_that_agree_in_one_relation_hide_no_clash_in_another():
    people = {str(number): f"Person {number}" for number in range(9)}
    facts = [Fact(people[id], "reports_to", people["0"], id, "0") for id in people]
    facts += [Fact(people["0"], "manages", people[id], "0", id) for id in people]
    assert read_facts(facts) == facts
    facts += [Fact(people["1"], "works_for", "Orla", "1", "2"), Fact(people["2"], "works_for", "Tarn", "2", "1")]
    with pytest.raises(hfre.InputError, match="the id 1 is 'Person 1' as a head and 'Tarn' as a tail"):
        read_facts(facts)


def test_a_number_is_not_the_entity_that_has_it_as_its_id():
    facts = [Fact("Orla", "plants", "12", "7"), Fact("Tarn", "plants", "3", "12")]
    assert facts_in(aligned(["Orla runs 12 plants.", "Orla sued Tarn."], facts, negatives=0)) == [
        ("Orla", "plants", "12")
    ]


def test_a_name_typed_without_its_accents_is_the_same_entity():
    facts = [("Orla", "in", "Malmö"), ("Tarn", "in", "Malmo")]
    records = aligned(["Tarn is in Malmö.", "Orla is in Malmo.", "Orla is in MMX."], facts, aliases={"MMX": "Malmo"})
    assert [(t.relation, t.tail.entity) for record in records for t in record.triples] == [("in", "malmö")] * 3
    people = [("Hùng", "at", "Orla"), ("Hưng", "at", "Tarn")]
    assert facts_in(aligned(["Hùng left Tarn.", "Hưng left Tarn."], people, negatives=0)) == people[1:]


def test_accents_give_way_to_an_alias_and_lead_to_an_id():
    facts = [("Leon Berg", "in", "Lund"), ("León", "in", "Spain"), ("Leon", "at", "Orla")]
    texts = ["Leon Berg saw Spain.", "León is far from Lund.", "Leon Berg left Orla."]
    assert facts_in(aligned(texts, facts, aliases={"Leon": "Leon Berg"}, negatives=0)) == [("Leon Berg", "at", "Orla")]
    assert read_facts([Fact("Bo", "in", "Malmo"), Fact("Ida", "in", "Malmö", tail_id="c1")])[0].tail_id == "c1"


def test_a_list_gives_its_facts_and_counts_its_other_pairs(caplog):
    caplog.set_level("INFO")
    facts = [Fact("Lund", "in", f"Land{number}", f"town{number}") for number in range(20)]
    (record,) = aligned(["Lund is in Land7."], facts)
    assert [(triple.head.id, triple.tail.text) for triple in record.triples] == [("town7", "Land7")]
    assert f"{21 * 20 - 1} pairs with no fact" in caplog.text


def test_a_long_field_is_not_copied_to_every_sentence(caplog):
    meta = {"year": 1990, "html": "<p>" * 1000}
    documents = [Record("Ida left Lund. Ida saw Lund.", meta=meta), Record("Ida is in Lund.", meta=meta)]
    assert [record.meta for record in aligned_records(documents, FACTS)] == [{"year": 1990}, {"year": 1990}, meta]
    assert "In 1 documents, 'html' is over" in caplog.text


def test_a_name_without_an_id_takes_the_only_one_that_the_table_gives_it():
    facts = [Fact("Orla", "owns", "Tarn", "Q1"), Fact("Tarn", "in", "Lund", "Q2")]
    assert [fact.tail_id for fact in read_facts(facts)] == ["Q2", None]
    assert read_facts([*facts, Fact("Tarn", "in", "Oslo", "Q3")])[0].tail_id is None


def test_aliases_share_a_bag():
    records = aligned(["Bo joined Orla.", "Bo left ORLA LTD."], aliases={"Orla": "Orla Ltd"})
    assert [record.triples[0].tail.entity for record in records] == ["orla ltd"] * 2


def test_facts_written_under_an_alias_join_their_entity():
    assert facts_in(aligned(["Bo joined Orla Group."], aliases={"Orla Ltd": "Orla Group"})) == [
        ("Bo", "works_for", "Orla Group")
    ]


def test_an_ambiguous_name_is_labelled_only_where_a_fact_fits(caplog):
    facts = [
        Fact("Ida", "born_in", "Lund", tail_id="town"),
        Fact("Bo", "knows", "Lund", tail_id="person"),
        Fact("Al", "r", "Ed"),
    ]
    [record] = aligned(["Ida saw Lund.", "Al saw Lund."], facts, negatives=100)
    assert [triple.tail.id for triple in record.triples] == ["town"]
    assert "ambiguous" in caplog.text and "Lund (2)" in caplog.text


def test_na_avoids_pairs_that_may_be_related():
    facts = [("Ida", "spouse", "Bo"), ("Lund", "in", "Skane"), ("Skane", "in", "Sweden")]
    found = facts_in(aligned(["Ida wed Bo.", "Lund is in Sweden.", "Bo saw Lund."], facts))
    assert found == [("Ida", "spouse", "Bo"), ("Sweden", "NA", "Lund"), ("Bo", "NA", "Lund"), ("Lund", "NA", "Bo")]


def test_a_chain_between_two_hubs_runs_one_way_in_every_sentence():
    facts = [("Lund", "near", f"A{n}") for n in range(100)] + [(f"A{n}", "in", "Sweden") for n in range(100)]
    facts += [("Sweden", "has", f"B{n}") for n in range(100)] + [(f"C{n}", "in", "Lund") for n in range(100)]
    found = facts_in(aligned(["Lund is in Sweden.", "Sweden has Lund.", "A1 is in Sweden."], facts))
    assert [fact for fact in found if "Lund" in fact] == [("Sweden", "NA", "Lund")] * 2


def test_the_reverse_of_a_one_way_relation_is_na():
    facts = [(f"P{n}", "born_in", f"T{n % 10}") for n in range(20)]
    assert facts_in(aligned(["P1 saw T1."], facts)) == [("P1", "born_in", "T1"), ("T1", "NA", "P1")]


def test_the_reverse_of_a_symmetric_relation_is_not_na():
    facts = [(f"P{n}", "spouse", f"Q{n}") for n in range(20)]
    both_ways = facts + [(tail, relation, head) for head, relation, tail in facts[10:]]
    assert facts_in(aligned(["P1 wed Q1."], facts, symmetric=["spouse"])) == [("P1", "spouse", "Q1")]
    assert facts_in(aligned(["P1 wed Q1."], both_ways)) == [("P1", "spouse", "Q1")]
    with pytest.raises(hfre.InputError, match="no fact has"):
        aligned(["P1 wed Q1."], facts, symmetric=["spose"])


MANY = [(f"P{n}", "knows", f"Q{n}") for n in range(300)]
TEXTS = [f"P{n} met Q{n} and P{(n + 1) % 300}." for n in range(300)]


def test_na_pairs_are_sampled_whole_and_by_seed():
    def negatives(**options):
        return [fact for fact in facts_in(aligned(TEXTS * 2, MANY, **options)) if fact[1] == "NA"]

    kept = negatives(negatives=1)
    assert 480 < len(kept) < 720 and kept[: len(kept) // 2] == kept[len(kept) // 2 :]
    assert kept == negatives(negatives=1) != negatives(negatives=1, seed=1)
    assert not negatives(negatives=0)


def test_two_processes_give_the_records_of_one(monkeypatch):
    monkeypatch.setattr("hfre.data.alignment.align._BATCH_CHARACTERS", 300)
    assert aligned(TEXTS, MANY, workers=2) == aligned(TEXTS, MANY, workers=1)


@pytest.mark.parametrize(("texts", "count"), [(["Ida saw Lund."], 2), (["Nobody came."], 0)])
def test_python_gives_a_dataset(texts, count):
    assert len(facts_in(read_records(hfre.align(texts, facts=FACTS)))) == count


def test_the_command_reports_coverage(tmp_path, run):
    facts = save(tmp_path / "facts.csv", "head,relation,tail\n" + "\n".join(map(",".join, FACTS)))
    text = save(tmp_path / "a.md", "**Ida** saw Lund.")
    code, out, err = run("align", text, "--facts", facts, "--unmatched", tmp_path / "missed.csv")
    assert code == 0 and json.loads(out)["source"] == str(text) and json.loads(out)["complete"] is False
    assert ["born_in", "1", "1", "100%", "1"] in [line.split() for line in err.splitlines()]
    assert hfre.data.read_facts(tmp_path / "missed.csv") == [Fact(*FACTS[2])]
