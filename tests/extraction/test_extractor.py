import itertools

import pytest
import torch
from datasets import Dataset, DatasetDict

import hfre
from hfre import Mention, Record
from hfre.data.spans.passages import sentences_of
from hfre.extraction.examples.example_set import ExampleSet
from hfre.extraction.examples.review import Review
from hfre.metrics.triples import threshold_curve
from hfre.models import load_model
from tests.tiny import corpus, sentence

RELATIONS = ["sued", "funds", "left"]


@pytest.fixture
def make(trained_span):
    return lambda examples=None, **options: hfre.Extractor.from_examples(
        examples or corpus(5, RELATIONS), model=trained_span, precision="fp32", **options
    )


def facts(record):
    return {(triple.head.text, triple.relation, triple.tail.text) for triple in record.triples}


def test_a_document_gives_each_sentences_triples_with_offsets_into_it(make):
    text = (
        "Ines sued Brio. Lena visited Osprey.\n\nToday Kofi Adu funds Tarn Works. "
        + "Noor advises Vela. " * 200
        + "Ravi left Lumen"
    )
    (record,) = make().extract(text)
    assert facts(record) == {("Ines", "sued", "Brio"), ("Kofi Adu", "funds", "Tarn Works"), ("Ravi", "left", "Lumen")}
    assert all(text[m.start : m.end] == m.text for m in record.mentions)
    assert [t.score for t in record.triples] == sorted((t.score for t in record.triples), reverse=True)


def test_a_text_passes_through_the_encoder_once_and_input_streams(make):
    extractor, rows = make(corpus(10)), []
    extractor.model.backbone.register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
    extractor.extract(["Ines sued Brio.", "Noor left Vela."])
    assert sum(rows) == 2
    endless = itertools.repeat("Ines sued Brio" + " " * 5000)
    assert facts(next(extractor.stream(endless))) == {("Ines", "sued", "Brio")}


def test_a_datasets_column_is_a_list_of_texts_and_its_splits_are_refused_by_name(make):
    extractor, texts = make(), ["Ines sued Brio.", "Noor left Vela."]
    dataset = Dataset.from_dict({"body": texts})
    assert extractor.extract(dataset["body"]) == extractor.extract(texts)
    with pytest.raises(hfre.InputError, match="has the splits train"):
        extractor.extract(DatasetDict(train=dataset))


def test_classify_takes_the_mention_that_offset_columns_name(make):
    pair = {"text": "Brio grew, so Ines sued Brio.", "head": "Ines", "tail": "Brio"}
    nearest, named = make().classify([pair, pair | {"tail_start": 0, "tail_end": 4}])
    assert (nearest.triples[0].tail.start, named.triples[0].tail.start) == (24, 0)


def test_a_saved_extractor_is_evaluated_as_one_and_can_be_made_symmetric(make, tmp_path, caplog):
    extractor, data = make(), corpus(12, [*RELATIONS, "visited"], seed=4)
    extractor.save_pretrained(tmp_path)
    assert hfre.evaluate(tmp_path, data, precision="fp32") == extractor.evaluate(data)
    assert "12 triples are not scored" in caplog.text
    assert hfre.evaluate(tmp_path, data, ways=2, episodes=3)["queries"] == 6
    assert hfre.Extractor.from_pretrained(tmp_path, symmetric=["sued"]).symmetric == ["sued"]
    for options in ({"threshold": 5}, {"seed": -1}, {"ways": 2}):
        with pytest.raises(hfre.InputError, match=next(iter(options))):
            hfre.evaluate(extractor, data, **options)
    with pytest.raises(hfre.InputError, match="'ways' does not apply"):
        hfre.evaluate(tmp_path / "never-loaded", data, examples=data, ways=2)


@pytest.mark.parametrize(("present", "precision", "wanted"), [(0.2, 0.7, 0.2), (0.2, 1, 0.5001), (0.95, 1, 0.8)])
def test_a_threshold_moves_no_further_than_the_examples_ask(present, precision, wanted):
    curve = threshold_curve([0.9, 0.8, 0.5, 0.4], [True, True, False, True], gold=3)
    assert Review(0, 0, 0, 3, [], curve, present).threshold_for(precision) == wanted


def test_one_example_is_enough_and_a_large_relation_is_not_favoured(make):
    assert facts(make(corpus(1, ["sued"])).extract("Noor sued Lumen.")[0]) == {("Noor", "sued", "Lumen")}
    uneven = make(corpus(2, ["sued"]) + corpus(40, ["funds"]))
    assert uneven.evaluate(corpus(20, ["sued"], seed=4))["triple_f1"] > 0.9


def test_given_mentions_and_names_are_the_only_candidates(make):
    head, tail = Mention("Adu", 5, 8, id="p1", type="person"), Mention("Tarn", 14, 18)
    text = "Kofi Adu sued Tarn Works. Ines left Brio."
    (record,) = make().extract([Record(text, entities=[head, tail])], threshold=0)
    assert {(t.head, t.tail) for t in record.triples} <= {(head, tail), (tail, head)} and record.triples
    assert facts(make(entities=["Ines", "Brio"]).extract(text)[0]) == {("Ines", "left", "Brio")}


def test_a_given_triple_is_not_cut_by_a_sentence_end():
    triple = hfre.Triple(Mention("Ines", 10, 14), "sued", Mention("Brio", 30, 34))
    _, (start, joined) = sentences_of(Record("It rains. Ines came. She sued Brio.", [triple]))
    assert (start, joined.text, joined.triples[0].tail.span) == (10, "Ines came. She sued Brio.", (20, 24))


def test_classify_ranks_every_relation_for_a_given_pair(make):
    (record,) = make().classify({"text": "Today Ines funds Brio.", "head": "Ines", "tail": "Brio"})
    assert record.triples[0].relation == "funds" and sorted(t.relation for t in record.triples) == sorted(RELATIONS)


def test_a_symmetric_relation_is_learnt_and_scored_either_way_round(make):
    examples = corpus(6, ["sued"])
    for record in examples[:4]:
        (triple,) = record.triples
        triple.head, triple.tail = triple.tail, triple.head
    extractor = make(examples, symmetric=["sued"])
    assert [t.head.text for t in extractor.extract("Noor sued Lumen.")[0].triples] == ["Noor"]
    assert extractor.evaluate(examples)["triple_f1"] == 1
    with pytest.raises(hfre.InputError, match="declared symmetric"):
        make(symmetric=["suede"])


@pytest.mark.parametrize("as_pair", [True, False])
def test_a_negative_example_lowers_the_score_of_its_like(make, as_pair):
    negative = sentence("Noor", "left", "Vela")
    negative.triples[0].relation = "NA"
    negative = negative if as_pair else {"text": negative.text, "triples": []}
    # Mixed examples make `left` sentences pass for `sued`.
    examples = corpus(3, ["sued"]) + corpus(3, ["left"], seed=1)
    for record in examples:
        record.triples[0].relation = "sued"
    pair = {"text": "Noor left Vela .", "head": "Noor", "tail": "Vela"}
    before, after = (make(rows).classify(pair)[0].triples[0].score for rows in (examples, [*examples, negative]))
    assert after < 0.5 * before


def test_relations_are_added_and_removed(make):
    extractor, text = make(), "Ines sued Brio. Noor advises Vela."
    extractor.add_examples(corpus(3, ["advises"]))
    extractor.remove_relation("sued")
    assert extractor.relations == ["advises", "funds", "left"]
    assert facts(extractor.extract(text)[0]) == {("Noor", "advises", "Vela")}


def test_review_names_the_mislabelled_example_and_sets_a_threshold(make):
    wrong = sentence("Noor", "sued", "Vela", "Last year ")
    wrong.triples[0].relation = "left"
    extractor = make([*corpus(6, RELATIONS), wrong])
    review = extractor.review()
    assert [(suspect.text, suspect.suggested.relation) for suspect in review.suspects] == [(wrong.text, "sued")]
    assert review.examples == 19 and 0.7 < review.f1 < 1
    assert extractor.calibrate(0.9) == extractor.threshold and extractor.review().precision >= 0.9
    with pytest.raises(hfre.InputError, match="needs 10 examples"):
        make(corpus(2, RELATIONS)).review()


def test_leaving_a_sentence_out_gives_the_support_of_the_other_examples(make):
    records = corpus(4, RELATIONS)
    left_out = make(records).finder.examples.support_without(records[0].text)
    rebuilt = make(records[1:]).finder.examples.support
    torch.testing.assert_close((left_out.means, left_out.counts), (rebuilt.means, rebuilt.counts), atol=1e-4, rtol=0)
    assert left_out.mask.sum() == len(records) - 1


def test_every_pair_of_many_given_names_can_be_a_triple(make):
    names = [f"N{number}" for number in range(13)]
    (record,) = make(corpus(4, ["sued"]), entities=names).extract(" ".join(names), threshold=0)
    assert len(record.triples) == 13 * 12 // 2


def test_an_example_that_is_added_again_counts_once(make):
    records = corpus(4, RELATIONS)
    extractor = make(records[:8])
    extractor.add_examples(records)
    assert len(extractor.examples) == len(records)


def test_fine_tuning_changes_a_copy_of_the_model(make):
    extractor = make()
    original = extractor.model
    before = original.head.edges.weight.clone()
    extractor.fine_tune(steps=3)
    assert original.head.edges.weight.equal(before) and not extractor.model.head.edges.weight.equal(before)
    assert facts(extractor.extract("Ines sued Brio.")[0]) == {("Ines", "sued", "Brio")}


def test_an_extractor_reloads_to_the_same_results_and_encodes_only_one_example(make, tmp_path, monkeypatch):
    extractor = make([*corpus(5, RELATIONS), {"text": "Noor left Vela .", "triples": []}], symmetric=["funds"])
    extractor.threshold, texts = 0.2, [record.text for record in corpus(2, seed=7)]
    extractor.save_pretrained(tmp_path)
    encoded, describe = [], ExampleSet.describe
    monkeypatch.setattr(ExampleSet, "describe", lambda self, some: encoded.extend(some) or describe(self, some))
    loaded = hfre.Extractor.from_pretrained(tmp_path, precision="fp32")
    assert len(encoded) == 1
    assert loaded.extract(texts) == extractor.extract(texts) and (loaded.threshold, loaded.symmetric) == (
        0.2,
        ["funds"],
    )
    torch.testing.assert_close(loaded.finder.negatives, extractor.finder.negatives)
    with pytest.raises(hfre.InputError, match="already exists"):
        extractor.save_pretrained(tmp_path)


def test_a_given_name_may_hold_a_sentence_end(trained_span):
    extractor = hfre.Extractor(trained_span, corpus(3), entities=["Ines", "Wow! Media"])
    (record,) = extractor.extract("Ines sued Wow! Media today.", threshold=0)
    assert {mention.text for mention in record.mentions} == {"Ines", "Wow! Media"}


def test_only_the_main_process_saves(trained_span, tmp_path, monkeypatch, caplog):
    extractor = hfre.Extractor(trained_span, corpus(2), entities=["Ines"])
    extractor.save_pretrained(tmp_path)
    assert "entities is not saved" in caplog.text
    saved = (tmp_path / "extractor.json").read_text()
    monkeypatch.setenv("RANK", "1")
    extractor.threshold = 0.99
    extractor.save_pretrained(tmp_path)
    assert (tmp_path / "extractor.json").read_text() == saved


def test_saved_examples_are_encoded_again_for_changed_weights(make, tmp_path):
    make().save_pretrained(tmp_path)
    model = load_model(tmp_path)
    for weight in model.backbone.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    saved, fresh = (hfre.Extractor(model, examples, precision="fp32") for examples in (None, corpus(5, RELATIONS)))
    torch.testing.assert_close(saved.finder.examples.vectors, fresh.finder.examples.vectors)


def test_later_data_takes_the_extractors_spelling_of_a_relation(make, tmp_path):
    extractor, row = make(), {"text": "Ines sued Brio.", "head": "Ines", "relation": "Sued", "tail": "Brio"}
    assert extractor.evaluate([row])["triple_f1"] == 1
    count = len(extractor.examples)
    extractor.add_examples([row, row], symmetric="SUED")
    extractor.save_pretrained(tmp_path)
    for one in (extractor, hfre.Extractor(tmp_path)):
        assert (one.relations, one.symmetric, len(one.examples)) == (sorted(RELATIONS), ["sued"], count + 1)


def test_a_model_that_an_extractor_uses_is_copied_for_another_device(make):
    extractor = make()
    assert load_model(extractor.model, "meta").device.type == "meta"
    assert load_model(extractor.model, extractor.model.device) is extractor.model
    assert facts(extractor.extract("Ines sued Brio.")[0]) == {("Ines", "sued", "Brio")}


def test_an_option_that_would_have_no_effect_is_refused(make):
    extractor = make()
    with pytest.raises(hfre.InputError, match="Leave out 'method'"):
        extractor.fine_tune(method="mpe")
    with pytest.raises(hfre.InputError, match="own examples and device"):
        hfre.evaluate(extractor, corpus(), device="cpu")
    with pytest.raises(hfre.InputError, match="Add --splits"):
        hfre.evaluate(extractor.model, corpus(), part="dev")
