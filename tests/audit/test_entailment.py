import random

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import hfre
from hfre.data import read_records, write_records
from hfre.data.bags.table import Instance
from hfre.extraction.audit.entailment import Entailment, in_words, pooled, questions
from tests.audit.test_audit import DATA
from tests.processes import launch_two
from tests.tiny import sentence

CPU = torch.device("cpu")


def save_reader(encoder, folder, labels, bias=None):
    """A random NLI model, or with `bias` one that gives those logits whatever it reads."""
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, id2label=dict(enumerate(labels)))
    model.classifier.weight.data *= 300 if bias is None else 0
    model.classifier.bias.data = torch.tensor(bias or [0.0] * len(labels))
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)


def instance(record):
    return Instance.of(record, record.triples[0].head, record.triples[0].tail)


@pytest.fixture(scope="module")
def model():
    return hfre.train_factor_graph(DATA)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("works_for", "works for"),
        ("OrgBased_In", "org based in"),
        ("/people/person/place_of_birth", "place of birth"),
        ("per:employee_of", "employee of"),
        ("https://schema.org/worksFor", "works for"),
        ("input/output of", "input/output of"),
        ("毕业院校", "毕业院校"),
    ],
)
def test_a_relation_is_said_in_the_words_of_its_name(name, words):
    assert in_words(name) == words


@pytest.mark.parametrize("name", ["P17", "wdt:P131", "7", "rel_12", "label-3"])
def test_a_code_is_refused_since_every_claim_would_fail(name):
    with pytest.raises(hfre.InputError, match="is a code"):
        in_words(name)


def test_the_words_around_a_pair_are_read_however_long_the_text():
    (premise, verb), (again, noun) = questions(instance(sentence("Mira", "boss", "Vela_Ltd", "la " * 9000)), "boss")
    assert premise == again and premise.endswith("Mira saw Vela Ltd .") and len(premise) < 500
    assert (verb, noun) == ("Mira boss Vela Ltd.", "Mira's boss is Vela Ltd.")


def test_both_entities_are_read_however_far_apart():
    text = f"Mira {'la ' * 9000}Vela"
    (premise, _), _ = questions(Instance(text, len(text) - 4, len(text), 0, 4), "boss")
    assert premise.startswith("Mira la") and premise.endswith("la Vela") and len(premise) < 900


def test_the_two_judges_add_their_log_odds_and_certainty_can_be_overruled():
    right, stated = np.array([0.5, 1 / (1 + np.e**3), 1.0, 0.0]), np.array([-3.0, 3.0, -60.0, 60.0])
    assert pooled(right, stated) == pytest.approx([0.5, 1 / (1 + np.e**-1), 0, 1], abs=1e-4)


def test_batches_agree_with_one_question_at_a_time(tiny_encoder, tmp_path):
    folder = save_reader(tiny_encoder, tmp_path, ["contradiction", "ENTAILMENT", "neutral"])
    reader, rng = Entailment(folder, CPU, "fp32"), random.Random(0)
    instances = [instance(sentence("Mira", "sued", "Vela", "a " * rng.randrange(300))) for _ in range(100)]

    def odds(question):
        inputs = reader.tokenizer(*question, truncation=True, max_length=128, return_tensors="pt")
        return reader.model(**inputs).logits.softmax(1)[0, 1].logit().item()

    expected = [np.mean([odds(question) for question in questions(one, "sued")]) for one in instances]
    assert np.ptp(expected) > 5e-3
    assert reader.stated(instances, ["sued"] * 100) == pytest.approx(expected, abs=1e-4)


def test_what_is_not_stated_is_neither_kept_nor_suggested(model, tiny_encoder, tmp_path):
    doubter, believer = (
        save_reader(tiny_encoder, tmp_path / str(odds), ["entailment", "not_entailment"], [odds, 0.0])
        for odds in (-30.0, 1.0)
    )
    plain, doubted, believed = (
        [record.triples[0] for record in hfre.audit(model, DATA, entailment=name)] for name in (None, doubter, believer)
    )
    assert any(triple.noisy and triple.relation == "NA" for triple in plain)
    for before, after, trusted in zip(plain, doubted, believed, strict=True):
        if before.relation == "NA":
            assert (after.score, after.noisy) == (pytest.approx(1 if before.noisy else before.score), False)
            assert trusted == before
        else:
            assert after.score == pytest.approx(pooled(np.array(before.score), -30), rel=1e-4)
            assert after.suggested == "NA" and (not trusted.noisy or trusted.suggested == (before.suggested or "NA"))


def test_a_classifier_of_something_else_is_refused(model, tiny_encoder, tmp_path):
    with pytest.raises(hfre.InputError, match="no label `entailment`"):
        hfre.audit(model, DATA, entailment=save_reader(tiny_encoder, tmp_path, ["sad", "glad"]))


def test_two_processes_of_the_command_read_as_one_call_does(model, tiny_encoder, tmp_path):
    reader = save_reader(tiny_encoder, tmp_path / "reader", ["entailment", "not_entailment"])
    model.save_pretrained(tmp_path / "model")
    write_records(DATA, tmp_path / "data.jsonl")
    options = ["--entailment", reader, "--out", tmp_path / "two.jsonl"]
    launch_two("-m", "hfre", "audit", tmp_path / "model", tmp_path / "data.jsonl", *options)
    scores = [record.triples[0].score for record in hfre.audit(model, DATA, entailment=reader)]
    assert [r.triples[0].score for r in read_records(tmp_path / "two.jsonl")] == pytest.approx(scores, abs=1e-4)
