import evaluate
import numpy as np
import pytest

import hfre
from hfre.metrics.held_out import held_out
from tests.tiny import sentence


@pytest.fixture
def metric(tmp_path):
    return lambda name: getattr(hfre.metrics, name)(cache_dir=str(tmp_path))


def test_held_out_in_batches_equals_the_function(metric):
    rng = np.random.default_rng(0)
    scores, gold = 0.5 + rng.random((80, 4)) * 1e-9, rng.random((80, 4)) < 0.2  # float32 would tie them all
    module = metric("HeldOut")
    module.add_batch(predictions=scores[:50], references=gold[:50])
    module.add_batch(predictions=scores[50:].tolist(), references=gold[50:].astype(int).tolist())
    assert module.compute(na_column=1) == held_out(scores[:, [0, 2, 3]], gold[:, [0, 2, 3]])


def test_held_out_takes_a_relations_number(metric):
    scores = [[0.9, 0.1], [0.7, 0.6], [0.2, 0.3]]
    by_number = metric("HeldOut").compute(predictions=scores, references=[0, 1, 1])
    assert by_number == metric("HeldOut").compute(predictions=scores, references=[[1, 0], [0, 1], [0, 1]])
    assert by_number["average_precision"] == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([[0.9, 0.1]], [[0.7, 0.3]], "row of 0 and 1"),
        ([[0.9, 0.1]], [2], "from 0 to 1"),
        ([[0.9, 0.1]], [[1, 0, 0]], "each relation"),
        ([[0.9, float("nan")]], [0], "NaN"),
        ([[0.9, 0.1]], [[0, 0]], "no fact"),
    ],
)
def test_held_out_refuses_what_it_would_otherwise_cast(metric, predictions, references, message):
    with pytest.raises(hfre.InputError, match=message):
        metric("HeldOut").compute(predictions=predictions, references=references)


@pytest.mark.parametrize(
    "form",
    [
        lambda record: record,
        lambda record: record.to_dict(),
        lambda record: {"text": record.text} | record.triples[0].to_dict(),
        lambda record: [triple.to_dict() for triple in record.triples],
        lambda record: [(triple.head.text.upper(), triple.relation, triple.tail.text) for triple in record.triples],
    ],
)
def test_triple_f1_takes_every_form(metric, form):
    gold = [sentence("Ravi", "sued", "Brio"), sentence("Noor", "left", "Lumen"), sentence("Ines", "funds", "Osprey")]
    found = [[], gold[1], [{**gold[2].triples[0].to_dict(), "relation": "left"}]]
    scores = metric("TripleF1").compute(predictions=found, references=list(map(form, gold)))
    assert (scores["triple_precision"], scores["triple_recall"], scores["entity_f1"]) == (1 / 2, 1 / 3, 0.8)


def test_triple_f1_compares_offsets_when_it_has_them(metric):
    module = metric("TripleF1")
    module.add(prediction=sentence("Ravi", "sued", "Brio", "Today "), reference=sentence("Ravi", "sued", "Brio"))
    assert module.compute()["triple_f1"] == 0


def test_triple_f1_refuses_a_flat_list_of_triples(metric):
    with pytest.raises(hfre.InputError, match="for each text"):
        metric("TripleF1").compute(predictions=[("Ravi", "sued", "Brio")], references=[("Ravi", "sued", "Brio")])


def test_triple_f1_refuses_a_text_whose_triples_have_other_names(metric):
    row = {"text": "Ravi sued Brio.", "triple_list": [["Ravi", "sued", "Brio"]]}
    with pytest.raises(hfre.InputError, match="triple_list"):
        metric("TripleF1").compute(predictions=[row["triple_list"]], references=[row])


def test_triple_f1_takes_arrays_and_works_under_combine():
    records = [sentence("Ines", "sued", "Brio"), sentence("Noor", "left", "Vela")]
    combined = evaluate.combine([hfre.metrics.TripleF1()])
    for record, triples in zip(records, hfre.load_dataset(records).to_pandas()["triples"], strict=True):
        combined.add(prediction=record, reference=np.tile(triples, 2))
    assert combined.compute()["triple_f1"] == 1


def test_triple_f1_refuses_numbered_relations_against_named_ones():
    with pytest.raises(hfre.InputError, match="numbers"):
        hfre.metrics.TripleF1().compute(predictions=[[("A", "sued", "B")]], references=[[("A", 0, "B")]])


def test_held_out_refuses_an_empty_input_but_not_a_later_empty_batch():
    with pytest.raises(hfre.InputError, match="at least one pair"):
        hfre.metrics.HeldOut().compute(predictions=[], references=[])
    metric = hfre.metrics.HeldOut()
    metric.add_batch(predictions=[[0.1, 0.9]], references=[1])
    metric.add_batch(predictions=[], references=[])
    assert metric.compute()["max_f1"] == 1
