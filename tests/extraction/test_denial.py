"""The sentences are model-written."""

from functools import partial

import pytest

import hfre
from hfre.data import read_records
from hfre.data.spans.denial import is_denied
from tests.tiny import corpus


def example(text, relation="bought", head="Ardent", tail="Norvik"):
    (record,) = read_records([{"text": text, "head": head, "relation": relation, "tail": tail}])
    return record


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("Ardent did not buy Norvik.", True),
        ("Ardent didn’t buy Norvik.", True),
        ("Ardent did n't buy Norvik .", True),
        ("Ardent Will Not Buy Norvik", True),
        ("Ardent cannot\nbuy Norvik.", True),
        ("Norvik was never bought by Ardent.", True),
        ("Ardent no longer owns Norvik.", True),
        ("Ardent denied that it had bought Norvik.", True),
        ("Ardent denies buying Norvik.", True),
        ("Ardent denies it bought Norvik.", True),
        ("Ardent's not buying Norvik.", True),
        ("Ardent never bought Norvik, which stayed independent until 2020.", True),
        ("Ardent did not buy Norvik and will keep its cash until May.", True),
        ("Ardent will not buy Norvik until regulators agree.", True),
        ("Ardent does not stop at Norvik.", True),
        ("Ardent denied it access to Norvik.", False),
        ("Ardent did not buy Norvik, which makes bottles, until May.", False),
        ("Ardent did not buy Norvik (NYSE: NVK) and Corvex for $1,200 until May.", False),
        ("Ardent did not buy can maker Norvik until May.", False),
        ("Ardent did not until May buy Norvik.", False),
        ("Ardent did not hesitate to buy Norvik.", False),
        ("Ardent has never stopped funding Norvik.", False),
        ("Ardent's not-for-profit arm bought Norvik.", False),
        ("Ardent bought Norvik, not Corvex.", False),
        ("Ardent did not buy Norvik until May.", False),
        ("Ardent did not just buy Norvik.", False),
        ("Ardent is not far from Norvik.", False),
        ("Ardent bought the not-for-profit Norvik.", False),
        ("Ardent bought the never-profitable Norvik.", False),
        ("Ardent, which is not listed, bought Norvik.", False),
        ("Ardent did not sell but bought Norvik.", False),
        ("Ardent did not act alone in the purchase of Norvik.", False),
        ("Ardent denied a loan to Norvik.", False),
        ("Ardent nevertheless bought Norvik.", False),
    ],
)
def test_only_a_denial_of_the_pair_itself_counts(text, denied):
    (triple,) = example(text).triples
    assert is_denied(text, triple.head.span, triple.tail.span) == denied


def test_a_denial_rules_out_a_relation_unless_its_examples_are_denials(trained_span):
    spared = example("Kofi did not sue Vela.", "spared", "Kofi", "Vela")
    extractor = hfre.Extractor(trained_span, [*corpus(5, ["sued"]), spared], entities=["Ines", "Brio"])
    stated, denied = extractor.extract(["Ines sued Brio.", "Ines never sued Brio."], threshold=0)
    assert stated.triples[0].relation == "sued"
    assert {triple.relation for triple in denied.triples} == {"spared"}
    (best,) = extractor.extract(denied.text, threshold=0, top_k=1)[0].triples
    assert best.relation == "spared"


def test_a_denial_given_as_a_negative_example_is_still_learnt_from(trained_span):
    examples = [*corpus(5, ["sued"]), hfre.Record("Ines never sued Brio.", [], complete=True)]
    assert len(hfre.Extractor(trained_span, examples).finder.negatives)


@pytest.mark.parametrize("train", [hfre.train_factor_graph, partial(hfre.train_bags, encoder="pcnn")])
def test_a_model_trained_on_facts_drops_a_denial_unless_its_sentences_were_denials(train, tmp_path):
    spared = example("Kofi did not sue Orla.", "spared", "Kofi", "Orla")
    train([*corpus(5, ["sued"]), spared], epochs=1, out=tmp_path)
    extractor = hfre.Extractor(tmp_path, entities=["Ines", "Brio"])
    stated, denied = extractor.extract(["Ines sued Brio.", "Ines never sued Brio."], threshold=0)
    assert {triple.relation for triple in stated.triples} == {"sued", "spared"}
    assert {triple.relation for triple in denied.triples} == {"spared"}
