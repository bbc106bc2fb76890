import copy
import csv
import json
import random

import pytest

import hfre
from hfre import Mention, Record, Triple
from hfre.data import read_records, write_records
from hfre.data.bags.table import Bags
from hfre.extraction.audit import Audit
from tests.processes import launch_two
from tests.tiny import FIRMS, OPENINGS, sentence

RELATIONS = ["founded", "sued", "left", "NA"]
LAST_ROUND = {"dev": [sentence("Nobody", "NA", "Nothing")], "epochs": 30}


def one_sentence_bags(count, wrong_every):
    """Each record's `meta` is its true relation."""
    rng, records = random.Random(0), []
    for number in range(count):
        true = rng.choice(RELATIONS)
        records.append(sentence(f"Name{number} Kin{number}", true, rng.choice(FIRMS), rng.choice(OPENINGS)))
        records[-1].meta = true
        if number % wrong_every == wrong_every - 1:
            records[-1].triples[0].relation = rng.choice([other for other in RELATIONS if other != true])
    return records


DATA = one_sentence_bags(200, wrong_every=8)
TRAINERS = {
    "factor graph": lambda data: hfre.train_factor_graph(data, learning_rate=0.5, **LAST_ROUND),
    "pcnn": lambda data: hfre.train_bags(data, encoder="pcnn", hidden_size=16, learning_rate=0.02, **LAST_ROUND),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    write_records(DATA, folder / "data.jsonl")
    hfre.train_factor_graph(DATA, out=folder / "model")
    return folder


def suggestions(records):
    return [record.triples[0].suggested for record in records]


def corrections(records):
    return [None if record.meta == record.triples[0].relation else record.meta for record in records]


@pytest.mark.parametrize("wrong_every", [8, 200])
@pytest.mark.parametrize("kind", TRAINERS)
def test_wrong_labels_are_caught_in_bags_of_one_even_when_the_model_has_memorised_them(kind, wrong_every):
    data = one_sentence_bags(200, wrong_every)
    model = TRAINERS[kind](data)
    if kind == "factor graph":
        believed = [model.predict(r).scores[r.triples[0].relation] for r in data[wrong_every - 1 :: wrong_every]]
        assert min(believed) > 0.5
    assert suggestions(hfre.audit(model, data)) == corrections(data)


def test_one_odd_sentence_among_clean_ones_is_caught_though_its_rare_words_were_memorised():
    data, odd = one_sentence_bags(100, wrong_every=1000), sentence("Quiz Jaxby", "sued", "Wyvern Pumps", "Unusually ")
    odd.triples[0].relation = "left"
    model = TRAINERS["factor graph"]([*data, odd])
    assert model.predict(odd).scores["left"] > 0.9
    assert suggestions(hfre.audit(model, [*data, odd])) == [None] * 100 + ["sued"]


@pytest.mark.parametrize("head", ["att", "passage", "adversarial"])
def test_a_transformer_audits(tiny_encoder, head):
    model = hfre.train_bags(DATA, encoder=tiny_encoder, head=head, epochs=2)
    records = hfre.audit(model, DATA)
    assert [record.triples[0].noisy for record in records] == [name is not None for name in corrections(DATA)]


@pytest.mark.parametrize("label", ["sued", "founded"])
def test_a_single_new_sentence_is_judged_by_the_model(folder, label):
    record = sentence("Zed", "sued", "Brio")
    record.triples[0].relation = label
    assert suggestions(hfre.audit(folder / "model", [record])) == [None if label == "sued" else "sued"]


def test_a_sentence_is_not_excused_by_the_others_in_its_bag(folder):
    bag = [sentence("Zed", verb, "Brio", opening) for verb, opening in [("sued", ""), ("NA", ""), ("sued", "Today ")]]
    bag[1].triples[0].relation = "sued"
    assert suggestions(hfre.audit(folder / "model", bag)) == [None, "NA", None]


def test_the_model_speaks_for_relations_that_the_audited_data_lacks():
    model = hfre.train_factor_graph(one_sentence_bags(200, wrong_every=1000))
    data = [record for record in one_sentence_bags(400, 8) if record.triples[0].relation in ("founded", "sued")]
    assert {"NA", "left"} <= set(corrections(data))
    assert suggestions(hfre.audit(model, data)) == corrections(data)


def test_every_record_comes_back_in_order_and_the_input_is_untouched(folder, caplog):
    data = [Record("No labels.", id="a"), DATA[7], sentence("Zed", "funds", "Brio"), DATA[0], DATA[7]]
    before = copy.deepcopy(data)
    records = hfre.audit(folder / "model", data)
    assert data == before
    assert [(record.id, record.text, record.meta) for record in records] == [(r.id, r.text, r.meta) for r in data]
    assert (records[0].triples, records[2].triples[0].score, records[1]) == (None, None, records[4])
    assert "1 triples get no score" in caplog.text


def test_cleaning_keeps_the_implied_negatives_and_makes_no_doubtful_pair_one():
    a, b, c = (Mention(name, start, start + 1) for start, name in enumerate("abc"))
    good, bad = Triple(a, "sued", b, 0.9, False), Triple(a, "left", c, 0.1, True, "sued")
    audited = Audit([Record("abc", [good, bad], complete=True), Record("abc", [bad]), Record("abc", [], complete=True)])
    negatives = [Triple(head, "NA", tail) for head, tail in [(b, a), (b, c), (c, a), (c, b)]]
    assert audited.cleaned() == [Record("abc", [Triple(a, "sued", b), *negatives]), audited[2]]
    assert audited.cleaned(relabel=True)[1] == Record("abc", [Triple(a, "sued", c)])


def test_the_review_file_holds_every_label_of_the_data(tmp_path):
    a, b, c = (Mention(name, start, start + 1) for start, name in zip((0, 2, 4), "abc", strict=True))
    triples = [Triple(a, "sued", b, 0.9, False), Triple(a, "unknown_to_the_model", c)]
    audited = Audit([Record("a b c", triples, complete=True)])
    write_records(audited.for_review(), tmp_path / "review.csv")
    labels = [
        {pair: bags[at]["labels"] for at, pair in enumerate(bags.pairs)}
        for bags in map(Bags.from_records, (audited, read_records(tmp_path / "review.csv")))
    ]
    assert labels[0] == labels[1] and len(labels[0]) == 6


def test_the_review_of_a_complete_document_implies_negatives_within_sentences():
    text = "Ab sued Cd. " * 30
    ends = [(Mention("Ab", at, at + 2, f"a{at}"), Mention("Cd", at + 8, at + 10, f"c{at}")) for at in range(0, 360, 12)]
    document = Record(text, [Triple(head, "sued", tail, 0.9) for head, tail in ends], complete=True)
    document.triples.append(Triple(ends[0][0], "sued", ends[-1][1], 0.9))
    rows = Audit([document]).for_review()[31:]
    assert [row.triples for row in rows] == [[Triple(tail, "NA", head)] for head, tail in ends]


def test_the_command_writes_its_three_files_and_the_noise_per_relation(folder, tmp_path, run):
    files = ["--out", tmp_path / "all.jsonl", "--clean", tmp_path / "clean.jsonl", "--review", tmp_path / "review.csv"]
    code, out, _ = run("audit", folder / "model", folder / "data.jsonl", *files, "--json")
    rows = [json.loads(line)["triples"][0] for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert (code, [row["suggested"] for row in rows]) == (0, corrections(DATA))
    for relation, row in json.loads(out)["per_relation"].items():
        assert row["noisy"] == sum(r.triples[0].relation == relation != r.meta for r in DATA)
    assert corrections(read_records(tmp_path / "clean.jsonl")) == [None] * 175
    with (tmp_path / "review.csv").open(encoding="utf-8-sig") as stream:
        assert [float(row["score"]) for row in csv.DictReader(stream)] == sorted(row["score"] for row in rows)
    assert "already exists" in run("audit", folder / "model", folder / "data.jsonl", *files)[2]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([Record("No labels.")], {}, "no triple"),
        ([sentence("Zed", "funds", "Brio")], {}, "none of the data's relations"),
        (DATA, {"threshold": 50}, "between 0 and 1"),
        (DATA, {"relabel": True}, "--clean"),
        (DATA, {"out": "same.jsonl", "clean": "./same.jsonl"}, "of its own"),
    ],
)
def test_bad_input_is_refused(folder, data, options, message):
    with pytest.raises(hfre.InputError, match=message):
        hfre.audit(folder / "model", data, **options)


def test_two_processes_give_the_output_of_one(folder, tmp_path):
    arguments = ["audit", folder / "model", folder / "data.jsonl", "--out", tmp_path / "two.jsonl", "--json"]
    printed = json.loads(launch_two("-m", "hfre", *arguments).stdout.splitlines()[-1])
    one = hfre.audit(folder / "model", DATA, out=tmp_path / "one.jsonl")
    assert (tmp_path / "two.jsonl").read_text() == (tmp_path / "one.jsonl").read_text()
    assert printed["per_relation"] == one.per_relation()


def test_a_documents_only_pair_is_read_and_reviewed_by_its_sentence():
    filler = "Nothing happened that day. " * 30
    (record,) = read_records([{"text": f"{filler}Ines sued Brio. {filler}", "triples": [("Ines", "sued", "Brio")]}])
    assert [instance.text for instance in Bags.from_records([record]).instances] == ["Ines sued Brio."]
    record.triples[0].score, record.triples[0].noisy = 0.1, True
    (row,) = Audit([record]).for_review()
    assert (row.text, row.triples[0].tail.span, row.triples[0].noisy) == ("Ines sued Brio.", (10, 14), True)
