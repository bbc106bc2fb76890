"""The shipped model on model-written sentences. It downloads its encoder, so it runs with HFRE_DOWNLOADS=1."""

import os
from pathlib import Path

import pytest

import hfre
from hfre.data import read_records
from hfre.models import load_model
from hfre.models.fewshot.bundled import WEIGHTS

EXAMPLES = list(read_records(Path(__file__).parents[2] / "examples/examples.csv"))


@pytest.fixture(scope="module")
def model():
    if not os.environ.get("HFRE_DOWNLOADS"):
        pytest.skip("set HFRE_DOWNLOADS=1 to let the tests download the bundled model's encoder")
    return load_model("bundled")


@pytest.fixture(scope="module")
def extractor(model):
    return hfre.Extractor.from_examples(EXAMPLES, model)


def facts(extractor, text):
    (record,) = extractor.extract([text])
    assert all(text[m.start : m.end] == m.text for m in record.mentions)
    return {(triple.head.text, triple.relation, triple.tail.text) for triple in record.triples}


def test_the_weights_fit_in_the_package():
    assert WEIGHTS.stat().st_size <= 20_000_000


@pytest.mark.parametrize(
    "text",
    [
        "Ardent, based in Ghent.",
        "Ardent , based in Ghent .",
        "Ardent is based in Ghent",
        "Ardent is based in Ghent.\n",
    ],
)
def test_spacing_and_the_full_stop_change_nothing(extractor, text):
    assert facts(extractor, text) == {("Ardent", "based_in", "Ghent")}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "Lotte jogged past the Ardent warehouse.",
        "Ardent and Norvik Glass were both on the agenda.",
        "Snow fell on Ghent.",
    ],
)
def test_names_that_merely_meet_give_nothing(extractor, text):
    assert facts(extractor, text) == set()


@pytest.mark.parametrize("filler", ["The meeting went on for some time. ", "and so the long day wore on "])
def test_a_fact_is_found_after_hundreds_of_words(extractor, filler):
    assert facts(extractor, filler * 90 + "Lotte Veen works for Ardent.") == {("Lotte Veen", "works_for", "Ardent")}


def test_triples_share_an_entity(extractor):
    found = facts(extractor, "Ardent, which is based in Ghent, has bought Norvik Glass.")
    assert found == {("Ardent", "based_in", "Ghent"), ("Ardent", "acquired", "Norvik Glass")}


def test_every_member_of_a_list_is_found(extractor):
    found = facts(extractor, "Ardent bought Norvik Glass, Tessel Labs and Fenwater.")
    assert found == {("Ardent", "acquired", name) for name in ("Norvik Glass", "Tessel Labs", "Fenwater")}


def test_one_example_is_enough(model):
    extractor = hfre.Extractor.from_examples(EXAMPLES[:1], model)
    assert facts(extractor, "Ardent acquired Norvik Glass.") == {("Ardent", "acquired", "Norvik Glass")}


def test_two_examples_are_not_drowned_by_forty(model):
    phrases = ["bought", "took over", "has acquired", "purchased", "agreed to buy"]
    many = [
        {"text": f"{head} {phrase} {tail}.", "head": head, "relation": "acquired", "tail": tail}
        for phrase in phrases
        for head in ("Corvex", "Sorrel Energy", "Brenholt Group", "Dunmore")
        for tail in ("Tessel Labs", "Fenwater")
    ]
    few = [
        {"text": "Corvex supplies Altamar Foods.", "head": "Corvex", "relation": "supplies", "tail": "Altamar Foods"},
        {"text": "Dunmore sells tyres to Fenwater.", "head": "Dunmore", "relation": "supplies", "tail": "Fenwater"},
    ]
    extractor = hfre.Extractor.from_examples(many + few, model)
    assert facts(extractor, "Ardent delivers sand to Norvik Glass.") == {("Ardent", "supplies", "Norvik Glass")}


def test_a_relation_with_one_short_example_leaves_the_others_their_facts(model):
    factory = {"text": "Corvex has a factory in Lyon.", "head": "Corvex", "relation": "factory_in", "tail": "Lyon"}
    extractor = hfre.Extractor.from_examples([*EXAMPLES, factory], model)
    assert facts(extractor, "Ardent is based in Ghent.") == {("Ardent", "based_in", "Ghent")}
    assert facts(extractor, "Ardent has a factory in Ghent.") == {("Ardent", "factory_in", "Ghent")}


@pytest.mark.parametrize(
    "labels", [(None, None, None), ("Lotte Veen", "NA", "Jan Smit"), ("Jan Smit", "NA", "Lotte Veen")]
)
def test_a_negative_example_stops_a_symmetric_relation_both_ways(model, labels):
    couples = [
        ("Anna Berg", "{} is married to {}.", "Leo Marsh"),
        ("Carl Dunn", "{} married {} in 1990.", "Nina Orr"),
        ("Eva Frost", "{} and her husband {} live in Rome.", "Paul Rees"),
        ("Gus Hale", "{} and {} were wed in June.", "Sara Todd"),
        ("Ida Jung", "{} is the wife of {}.", "Uwe Voss"),
    ]
    rows = [{"text": text.format(a, b), "head": a, "relation": "spouse", "tail": b} for a, text, b in couples]
    extractor = hfre.Extractor.from_examples(rows, model, symmetric=["spouse"])
    engaged = "Lotte Veen is engaged to Jan Smit."
    assert facts(extractor, engaged)
    extractor.add_examples([dict(zip(rows[0], (engaged, *labels), strict=True))])
    assert not facts(extractor, engaged)
    assert facts(extractor, "Lotte Veen is married to Jan Smit.") == {("Lotte Veen", "spouse", "Jan Smit")}
