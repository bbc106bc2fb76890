import random
from collections import defaultdict

import numpy as np
import pytest

import hfre
from hfre import Graph, Mention, Record, Triple
from hfre.data.bags.table import Instance
from hfre.models import FewShotTripleModel
from hfre.records import Records
from tests.bags.models import tiny_bag_model
from tests.factor_graph.models import tiny_factor_graph
from tests.tiny import corpus, sentence


def scored(head, relation, tail, score=None, opening="", head_id=None):
    record = sentence(head, relation, tail, opening)
    record.triples[0].score, record.triples[0].head.id = score, head_id
    return record


def named(graph):
    return [(fact.head.name, fact.relation, fact.tail.name) for fact in graph]


@pytest.mark.parametrize("seed", range(5))
def test_merging_equals_a_plain_grouping_in_any_order(seed):
    rng = random.Random(seed)
    names = ["Brio", "BRIO", "Ｂrio", "Lumen", "Tarn  Works", "tarn works"]
    rows = [(rng.choice(names), rng.choice(["sued", "funds"]), rng.choice(names), rng.random()) for _ in range(60)]
    expected = defaultdict(list)
    for head, relation, tail, score in rows:
        ends = [hfre.records.normalise(name) for name in (head, tail)]
        expected[relation, *(sorted(ends) if relation == "sued" else ends)].append(score)
    graph = Graph.from_records([scored(*row) for row in rows], symmetric="sued")
    found = {(f.relation, f.head.key, f.tail.key): [item.score for item in f.evidence] for f in graph}
    assert found == {key: sorted(scores, reverse=True) for key, scores in expected.items()}
    assert [fact.score for fact in graph] == sorted(map(max, expected.values()), reverse=True)
    assert named(Graph.from_records([scored(*row) for row in rows[::-1]], symmetric="sued")) == named(graph)


def test_evidence_is_the_sentence_with_offsets_into_the_document():
    text = "It rained all week. 😀 Then Noor sued Brio. Nobody was surprised."
    triple = {"head": {"text": "Noor"}, "relation": "sued", "tail": {"text": "Brio"}}
    (fact,) = Graph.from_records([{"id": "d7", "text": text, "triples": [triple]}])
    (evidence,) = fact.evidence
    assert (evidence.record, evidence.sentence) == ("d7", "😀 Then Noor sued Brio.")
    assert text[evidence.tail.start : evidence.tail.end] == evidence.sentence[slice(*evidence.offsets[2:])] == "Brio"


def test_a_symmetric_fact_keeps_each_mention_with_its_entity():
    graph = Graph.from_records([scored("Yuki", "wed", "Ines"), scored("Ines", "wed", "Yuki")], symmetric=["wed"])
    assert named(graph) == [("Ines", "wed", "Yuki")]
    assert [item.head.text for item in graph.facts[0].evidence] == ["Ines", "Ines"]


def test_an_extractor_declares_its_symmetric_relations(tiny_encoder, tmp_path):
    model = FewShotTripleModel.from_encoder(tiny_encoder)
    extractor = hfre.Extractor.from_examples(corpus(1, ["sued", "left"]), model=model, symmetric=["sued"])
    extractor.save_pretrained(tmp_path)
    records = [scored(a, relation, b) for a, b in [("Yuki", "Ines"), ("Ines", "Yuki")] for relation in ("sued", "left")]
    assert [len(Graph.from_records(records, given)) for given in (extractor, tmp_path, model)] == [3, 3, 4]


def test_ids_tell_namesakes_apart_and_join_spellings():
    rows = [("Lena", "Q1"), ("Lena", "Q2"), ("Lena Holt", "Q2"), ("Lena Holt", "Q2")]
    graph = Graph.from_records([scored(name, "sued", "Brio", head_id=id) for name, id in rows])
    assert [(fact.head.key, fact.head.name, len(fact.evidence)) for fact in graph] == [
        ("Q2", "Lena Holt", 3),
        ("Q1", "Lena", 1),
    ]


@pytest.mark.parametrize(
    ("aliases", "tails"),
    [
        ([("TW", "Tarn"), ("tarn", "Tarn Works")], ["Tarn Works"]),
        ([("TW", "Tarn"), ("Tarn", "TW")], ["Tarn"]),
        ([("Big T", "TW"), ("TW", "Tarn"), ("Tarn", "TW"), ("A", "Big T")], ["Tarn"]),
        ([("TW", "Tarn"), ("Tarn", "Tarn")], ["Tarn"]),
        ([("TW", "Tarn"), ("TW", "Tin Works")], ["TW", "Tarn"]),
    ],
    ids=["chain", "circle", "into a circle", "itself", "ambiguous"],
)
def test_aliases(aliases, tails):
    graph = Graph.from_records([scored("Noor", "sued", "TW"), scored("Noor", "sued", "Tarn")], aliases=aliases)
    assert sorted(fact.tail.name for fact in graph) == tails


def test_an_alias_may_name_an_id():
    records = [scored("Noor Aziz", "sued", "Brio", head_id="Q5")] * 2 + [scored("Noor", "sued", "Brio")]
    (fact,) = Graph.from_records(records, aliases={"Q5": ["Noor", "Noor Aziz"]})
    assert (fact.head.key, fact.head.name, len(fact.evidence)) == ("Q5", "Noor Aziz", 3)


@pytest.mark.parametrize("step", [1, -1])
def test_an_alias_joins_the_id_of_its_name_in_any_order(step):
    records = [scored("Noor", "sued", "Brio"), scored("Noor Aziz", "sued", "Brio", head_id="Q5")][::step]
    known = [{"head": "N. A.", "head_id": "Q5", "relation": "sued", "tail": "Brio"}]
    for table in (known, [("Noor", "sued", "Brio")]):
        (fact,) = Graph.from_records(records, aliases={"Noor": "Noor Aziz"}, facts=table)
        assert (fact.head.key, fact.head.name, len(fact.evidence), fact.new) == ("Q5", "Noor Aziz", 2, False)


def test_an_alias_joins_no_id_that_is_in_doubt(caplog):
    def heads(*others):
        records = [scored(name, "sued", "Brio", head_id=id) for name, id in [("Noor", None), *others]]
        return sorted(fact.head.key for fact in Graph.from_records(records, aliases={"Noor": "Noor Aziz"}))

    assert heads(("Noor", "Q7")) == ["Noor Aziz", "Q7"]
    assert heads(("Noor Aziz", "Q5"), ("Noor Aziz", "Q6")) == ["Noor Aziz", "Q5", "Q6"]
    assert "several ids" in caplog.text


def test_an_entity_that_an_alias_did_not_join_keeps_its_name():
    records = [scored("Noor", "sued", "Brio", head_id="Q7"), scored("Noor Aziz", "sued", "Brio")]
    assert {fact.head.name for fact in Graph.from_records(records, aliases={"Noor": "Noor Aziz"})} == {
        "Noor",
        "Noor Aziz",
    }


def test_ids_that_differ_in_case_stay_apart():
    records = [scored(name, "sued", "Brio", head_id=id) for name, id in [("Noor", "aB"), ("Ravi", "Ab"), ("RR", None)]]
    graph = Graph.from_records(records, aliases={"NA": "aB", "RR": "Ab"})
    assert {fact.head.key: len(fact.evidence) for fact in graph} == {"aB": 1, "Ab": 2}


def test_a_number_is_not_the_entity_with_that_id():
    graph = Graph.from_records([scored("Noor", "sued", "Brio", 0.9, head_id="12"), scored("Ravi", "left", "12", 0.8)])
    assert named(graph) == [("Noor", "sued", "Brio"), ("Ravi", "left", "12")]
    assert len(graph.entities) == 4
    assert len(Graph.from_records([scored("1999", "sued", "Brio", head_id=id) for id in ("1999", None)])) == 1


def test_new_facts_are_those_that_the_table_lacks():
    table = [
        {"head": "NOOR", "relation": "Sued", "tail": "Brio Ltd"},
        {"head": "Yuki", "relation": "wed", "tail": "Ines"},
        {"head": "Lena", "relation": "left", "tail": "Brio", "head_id": "Q1"},
        {"head": "R. Rao", "relation": "left", "tail": "Brio", "head_id": "Q3"},
    ]
    cases = [
        (scored("Noor", "sued", "Brio"), False),
        (scored("Brio", "sued", "Noor"), True),
        (scored("Noor", "left", "Brio"), True),
        (scored("Ines", "wed", "Yuki"), False),
        (scored("Lena", "left", "Brio"), False),
        (scored("Lena", "left", "Brio", head_id="Q2"), True),
        (scored("Ravi", "left", "Brio", head_id="Q3"), False),
    ]
    for record, new in cases:
        (fact,) = Graph.from_records([record], aliases={"Brio Ltd": "Brio"}, facts=table, symmetric=["wed"])
        assert fact.new is new, record.text
    assert Graph.from_records([cases[0][0]]).facts[0].new is None


def test_what_is_left_out_is_reported(caplog):
    noisy, twice = scored("Noor", "sued", "Brio", 0.2), scored("Ravi", "left", "Brio", 0.6)
    noisy.triples[0].noisy = True
    twice.triples.append(Triple(twice.triples[0].tail, "left", twice.triples[0].head, 0.8))
    graph = Graph.from_records([noisy, twice, scored("Ines", "NA", "Brio"), Record("Unlabelled.")], symmetric=["left"])
    assert [(fact.score, len(fact.evidence)) for fact in graph] == [(0.8, 1)]
    assert all(reason in caplog.text for reason in ("marked noisy", "relation NA", "repeat another"))


def test_a_noisy_triple_that_was_corrected_to_its_suggestion_stays():
    corrected = scored("Noor", "sued", "Brio", 0.2)
    corrected.triples[0].noisy, corrected.triples[0].suggested = True, "sued"
    assert [fact.relation for fact in Graph.from_records([corrected])] == ["sued"]


def test_min_score_drops_facts_and_their_entities():
    records = [
        scored("Noor", "sued", "Brio", 0.5),
        scored("Ravi", "sued", "Brio", 0.49),
        scored("Ines", "left", "Brio"),
    ]
    assert {entity.name for entity in Graph.from_records(records, min_score=0.5).entities} == {"Noor", "Ines", "Brio"}
    with pytest.raises(hfre.InputError, match="between 0 and 1"):
        Graph.from_records(records, min_score=50)


@pytest.mark.parametrize("make", [lambda: tiny_bag_model("pcnn", "avg"), tiny_factor_graph])
def test_a_facts_score_is_its_whole_bags(make):
    model = make()
    stated, silent, reverse = "Noor sued Brio.", "Today Noor visited Brio.", "Ravi left Lumen."
    document = Record(f"{reverse} {stated}", [Triple(Mention("Noor", 17, 21), "sued", Mention("Brio", 27, 31), 0.9)])
    records = [document, Record(f"{silent} Noor left. Brio left.", []), scored("Ravi", "unheard_of", "Lumen", 0.4)]
    bag = [Instance(stated, 0, 4, 10, 14), Instance(silent, 6, 10, 19, 23)]
    column = model.relations.index("sued")
    expected = model.score(bag, np.array([2]))[0, column]
    assert expected != pytest.approx(model.score(bag[:1])[0, column])

    facts = {fact.relation: fact for fact in Graph.from_records(records, model)}
    assert facts["sued"].score == pytest.approx(expected)
    assert [item.score for item in facts["sued"].evidence] == [0.9]
    assert facts["unheard_of"].score == 0.4
    backwards = model.score([Instance(i.text, *i[3:5], *i[1:3]) for i in bag], np.array([2]))[0, column]
    both_ways = Graph.from_records(records[:2], model, symmetric=["sued"])
    assert both_ways.facts[0].score == pytest.approx(max(expected, backwards))


def test_a_bag_holds_the_sentences_that_use_an_alias_or_lack_the_id():
    model, stated = tiny_bag_model("pcnn", "avg"), scored("Noor", "sued", "Brio", 0.9, head_id="Q5")
    (triple,), other = stated.triples, "Ines left Brio."
    bag = [Instance.of(stated, triple.head, triple.tail), Instance(other, 0, 4, 10, 14)]
    expected = model.score(bag, np.array([2]))[0, model.relations.index("sued")]
    assert expected != pytest.approx(Graph.from_records([stated], model).facts[0].score)
    for entities in ([], [Mention("Ines", 0, 4), Mention("Brio", 10, 14)]):
        (fact,) = Graph.from_records([stated, Record(other, entities=entities)], model, aliases={"Ines": "Noor"})
        assert fact.score == pytest.approx(expected)
    listed = Record("Noor left Brio.", entities=[Mention("Noor", 0, 4), Mention("Brio", 10, 14)])
    scores = [Graph.from_records([stated, record], model).facts[0].score for record in (listed, Record(listed.text))]
    assert scores[0] == scores[1]


def test_records_show_highlighted_in_a_notebook():
    shown = scored("<b>Noor", "<i>", "A&B", 0.5)._repr_html_()
    assert shown.count(">&lt;b&gt;Noor</mark>") == shown.count(">A&amp;B</mark>") == 2
    assert "<i>" not in shown
    assert "46 more records" in Records(corpus())._repr_html_()


def test_a_fact_that_align_would_match_is_not_new():
    rows = [
        {"text": f"{name} is in Malmö.", "head": name, "relation": "based_in", "tail": "Malmö"}
        for name in ("O’Neil", "O'Neil")
    ]
    (fact,) = hfre.Graph.from_records(rows, facts=[("O'Neil", "Based in", "Malmo")])
    assert fact.new is False


def test_a_symmetric_relation_that_no_fact_has_is_reported(caplog):
    Graph.from_records(corpus(1), symmetric=["sued", "suedd"])
    assert "declared symmetric: suedd." in caplog.text


def test_a_graphs_table_serves_as_the_facts_of_its_own_text(tmp_path):
    texts = ["Zolan binds Tarn.", "We saw that zolan binds Brio.", *(f"Tarn binds Firm{n}." for n in range(12))]
    facts = [
        ("zolan", "binds", "Tarn"),
        ("zolan", "binds", "Brio"),
        *(("Tarn", "binds", f"Firm{n}") for n in range(12)),
    ]
    records = list(hfre.data.read_records(hfre.align(texts, facts=facts, symmetric="binds")))
    Graph.from_records(records, symmetric="binds").save(tmp_path / "graph.csv")
    again = hfre.data.read_records(hfre.align(texts, facts=tmp_path / "graph.csv"))
    assert [[triple.relation for triple in record.triples] for record in again] == [["binds"]] * len(texts)
    assert not any(fact.new for fact in Graph.from_records(records, facts=tmp_path / "graph.csv"))


def test_a_corrected_row_loses_the_score_of_its_wrong_label():
    row = {"text": "A owns B", "head": "A", "relation": "owns", "tail": "B", "score": 0.01}
    (fact,) = Graph.from_records([row | {"noisy": True, "suggested": "owns"}], min_score=0.5)
    assert fact.score is None


def test_a_relation_stays_symmetric_when_it_takes_the_models_spelling():
    rows = [{"text": "Ines sued Brio", "triples": [("Ines", "Sued", "Brio"), ("Brio", "Sued", "Ines")]}]
    (fact,) = Graph.from_records(rows, tiny_bag_model("pcnn", "mil"), symmetric="Sued")
    assert (fact.relation, fact.symmetric) == ("sued", True)
