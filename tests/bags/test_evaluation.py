import sys

import numpy as np
import pytest

from hfre import InputError
from hfre.data.bags.splits import BagSplits
from hfre.data.bags.table import Bags
from hfre.evaluation.bags import evaluate_bags
from hfre.metrics.held_out import held_out
from tests.bags.models import distant_corpus, tiny_bag_model
from tests.tiny import sentence


@pytest.fixture(scope="module")
def model():
    return tiny_bag_model("pcnn", "att", relations=["sued", "NA", "left", "funds"])


def test_na_is_found_by_name_and_never_ranked(model):
    bags = Bags.from_records(distant_corpus(40))
    gold = np.array([[name in bag["labels"] for name in ("sued", "left", "funds")] for bag in bags])
    expected = held_out(model.score(bags.instances, bags.sizes)[:, [0, 2, 3]], gold)
    result = evaluate_bags(model, bags)
    assert {name: result[name] for name in expected} == pytest.approx(expected)
    assert (result["pairs"], result["facts"]) == (40, 30)


def test_a_small_test_set_gets_metrics_and_a_note(model, caplog):
    triple = {"head": {"text": "Ines", "id": 1}, "relation": "sued", "tail": {"text": "Brio", "id": 2}}
    result = evaluate_bags(model, [*distant_corpus(19), {"text": "Ines sued Brio.", "triples": [triple]}])
    assert result["pairs"] == 20 and "auc" in result and "p_at_100" not in result
    assert "P@N is undefined" in caplog.text


def test_a_test_set_without_facts_gets_a_note(model, caplog, tmp_path):
    result = evaluate_bags(model, [sentence("Ines", "NA", "Brio")], one_two_all=True, plot=tmp_path / "curve.png")
    assert result["facts"] == 0 and "auc" not in result
    assert "holds no fact" in caplog.text


def test_facts_of_an_unknown_relation_count_as_missed(model, caplog):
    records = [sentence("Ines", "sued", "Brio"), sentence("Lena", "bought", "Vela")]
    result = evaluate_bags(model, records, threshold=0, per_relation=True)
    assert result["recall"] == 0.5
    assert {name: row["recall"] for name, row in result["per_relation"].items()} == {"sued": 1, "bought": 0}
    assert "1 facts count as missed" in caplog.text


def test_one_two_and_all_use_the_pairs_with_several_sentences(model):
    bags = Bags.from_records(distant_corpus(80))
    result = evaluate_bags(model, bags, one_two_all=True, precision="fp32")
    assert result["all_auc"] == pytest.approx(
        evaluate_bags(model, bags.select(bags.sizes > 1), precision="fp32")["auc"]
    )
    assert result["one_auc"] != result["two_auc"] != result["all_auc"]
    twos = evaluate_bags(model, bags.select(bags.sizes == 2), one_two_all=True, precision="fp32")
    assert twos["two_auc"] == twos["all_auc"]


def test_several_runs_share_one_chart(model, tmp_path):
    other, records, chart = tiny_bag_model("cnn", "mil"), distant_corpus(20), tmp_path / "curves.svg"
    other.save_pretrained(tmp_path / "$cnn^$")
    result = evaluate_bags(model, records, plot=chart, compare=[tmp_path / "$cnn^$"])
    assert result["compare"][str(tmp_path / "$cnn^$")]["auc"] == evaluate_bags(other, records)["auc"]
    assert chart.read_text().count("(AUC 0.") == 2
    with pytest.raises(InputError, match="already exists"):
        evaluate_bags(model, records, plot=chart)
    with pytest.raises(InputError, match="the suffix picks the format"):
        evaluate_bags(model, records, plot=tmp_path / "curves.txt")


@pytest.mark.parametrize("head", ["mil", "att", "avg"])
def test_a_bag_of_ten_thousand_is_encoded_in_chunks_to_the_same_scores(head):
    model, sizes = tiny_bag_model("pcnn", head), []
    few = Bags.from_records(distant_corpus(9)).instances[:10]
    model.encoder.register_forward_hook(lambda encoder, inputs, vectors: sizes.append(len(vectors)))
    huge = model.score(few * 1000, np.array([10_000]), "fp32")
    assert max(sizes) < 2500
    assert huge == pytest.approx(model.score(few, np.array([10]), "fp32"), abs=1e-4)


def test_scored_data_takes_the_spelling_of_the_models_or_the_training_datas_relations():
    row = {"text": "Ravi sued Lumen", "head": "Ravi", "relation": "Sued", "tail": "Lumen"}
    assert list(evaluate_bags(tiny_bag_model("pcnn", "mil"), [row], per_relation=True)["per_relation"]) == ["sued"]
    assert BagSplits.read([sentence("Ines", "sued", "Brio")], dev=[row]).dev.relations == ["NA", "sued"]


def test_a_chart_without_its_extra_is_refused_before_the_data_is_read(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r"\[plot\]"):
        evaluate_bags(tiny_bag_model("pcnn", "mil"), tmp_path / "absent.jsonl", plot=tmp_path / "curve.png")
