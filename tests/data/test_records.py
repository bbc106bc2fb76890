import json
import random

import pytest

from hfre import InputError, Mention, Record, Triple
from hfre.data import read_records
from hfre.data.spans.mentions import nearest
from tests.data.samples import facts_in, save


def located(text, head, tail):
    [record] = read_records([{"text": text, "head": head, "relation": "r", "tail": tail}])
    return record.triples[0].head.span, record.triples[0].tail.span


@pytest.mark.parametrize(
    ("text", "head", "tail", "spans"),
    [
        ("Tarn Mill lies near Tarn.", "Tarn Mill", "Tarn", ((0, 9), (20, 24))),
        ("Port of Bergen grew.", "Port of Bergen", "Bergen", ((0, 14), (8, 14))),
        ("Annabel met Ann in Rome.", "Ann", "Rome", ((12, 15), (19, 23))),
        ("Ida wrote, and later Ida met Bo.", "Ida", "Bo", ((21, 24), (29, 31))),
        ("Ida met Ida.", "Ida", "Ida", ((0, 3), (8, 11))),
        ("李华出生于杭州市。", "李华", "杭州", ((0, 2), (5, 7))),
        ("Straße  Neun, in MALMO", "strasse neun", "Malmö", ((0, 12), (17, 22))),
        ("Jose\u0301 left Lima", "José", "Lima", ((0, 5), (11, 15))),
    ],
)
def test_names_are_located(text, head, tail, spans):
    assert located(text, head, tail) == spans


def test_nearest_agrees_with_trying_every_pair():
    rng = random.Random(0)
    for _ in range(300):
        heads, tails = ([(s, s + size) for s in sorted(rng.sample(range(20), rng.randint(1, 4)))] for size in (3, 5))
        gaps = {(h, t): max(t[0] - h[1], h[0] - t[1]) for h in heads for t in tails}
        assert gaps.get(nearest(heads, tails)) == min((gap for gap in gaps.values() if gap >= 0), default=None)


@pytest.mark.parametrize(
    ("fields", "triples", "complete"),
    [({}, None, False), ({"triples": []}, [], True), ({"triples": [], "complete": False}, [], False)],
)
def test_what_no_triples_means(fields, triples, complete):
    [record] = read_records([{"text": "Rain fell.", **fields}])
    assert (record.triples, record.complete) == (triples, complete)


def test_rows_with_one_text_merge():
    rows = [("Bo met Ida.", "Bo", "met", "Ida"), ("Rain.", "", "", ""), ("Bo met Ida.", "Ida", "met", "Bo")]
    first, second = read_records(
        [dict(zip(("text", "head", "relation", "tail"), row, strict=True)) for row in rows * 2]
    )
    assert facts_in([first]) == [("Bo", "met", "Ida"), ("Ida", "met", "Bo")]
    assert second.is_negative and not first.complete


def test_ids_become_strings_and_other_fields_go_to_meta():
    triple = {"head": {"text": "Bo", "id": 0}, "relation": "met", "tail": "Ida"}
    [record] = read_records({"id": 7, "text": "Bo met Ida.", "triples": [triple], "year": 1990})
    assert (record.id, record.triples[0].head.id, record.meta) == ("7", "0", {"year": 1990})


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ({"start": 8, "end": 40}, r"\(8, 40\) is empty or outside a text of 11 characters"),
        ({"text": "Bo", "start": 3, "end": 5}, "hold 'me', not 'Bo'"),
        ({"start": 0.5, "end": 2}, "not a whole number"),
        ("Id", "'Id' is not in the text"),
        ("", "empty"),
    ],
)
def test_a_bad_mention_names_its_line(head, message, tmp_path):
    row = {"text": "Bo met Ida.", "triples": [{"head": head, "relation": "met", "tail": "Ida"}]}
    with pytest.raises(InputError, match=f"a.jsonl, line 3: .*{message}"):
        list(read_records(save(tmp_path / "a.jsonl", '{"text": "ok"}\n\n' + json.dumps(row))))


def test_records_in_memory_are_checked_too():
    with pytest.raises(InputError, match="row 1"):
        list(read_records([Record("Bo met Ida.", [Triple(Mention("Bo", 0, 2), "met", Mention("Ida", 3, 6))])]))


def corpus(folder, good, bad):
    return save(folder / "big.jsonl", "oops\n" * bad + '{"text": "fine"}\n' * good)


def test_a_few_bad_rows_in_a_large_file_are_skipped_and_counted(tmp_path, caplog):
    assert len(list(read_records(corpus(tmp_path, 200, 2)))) == 200
    assert "big.jsonl, line 2" in caplog.text and "skipped 2 of 202" in caplog.text


@pytest.mark.parametrize(("good", "bad", "strict"), [(50, 1, False), (200, 30, False), (200, 1, True)])
def test_otherwise_a_bad_row_stops_the_reading(good, bad, strict, tmp_path, caplog):
    with pytest.raises(InputError, match="line 1: not valid JSON"):
        list(read_records(corpus(tmp_path, good, bad), strict=strict))
    assert not caplog.text


def test_a_hopeless_stream_is_given_up_early():
    rows = ({"title": "no text"} for _ in iter(int, 1))
    with pytest.raises(InputError, match="'text' is missing"):
        list(read_records(rows))


def test_deep_nesting_and_long_lines_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="recursion limit"):
        list(read_records(save(tmp_path / "a.jsonl", '{"text": "a", "meta": ' + "[" * 10**5)))
    monkeypatch.setattr("hfre.data.io.text.MAX_LINE", 100)
    with pytest.raises(InputError, match="line 1: over the limit"):
        list(read_records(save(tmp_path / "a.jsonl", json.dumps({"text": "a" * 200}))))


def test_utf8_that_starts_as_plain_ascii_stays_utf8(tmp_path, caplog):
    path = save(tmp_path / "a.jsonl", f'{{"text": "{"a" * 2**16}"}}\n' * 40 + '{"text": "Zürich"}\n')
    assert list(read_records(path))[-1].text == "Zürich" and "not UTF-8" not in caplog.text


def test_record_objects_are_read_as_their_dicts_are_and_stay_as_they_were(tmp_path):
    names = ["works_for", "Works for", "no_relation", "1"]
    records = [
        Record("A B", [Triple(Mention("A", 0, 1), name, Mention("B", 2, 3))], id=5 if name == "1" else None)
        for name in names
    ]
    assert list(read_records(records)) == list(read_records([record.to_dict() for record in records]))
    records[-1].id = None
    read = read_records(records, labels=save(tmp_path / "labels.json", '{"owns": 1}'))
    assert [record.triples[0].relation for record in read] == ["works_for", "works_for", "NA", "owns"]
    assert [record.triples[0].relation for record in records] == names


def test_a_known_spelling_wins_and_an_exact_one_stays():
    rows = [{"text": f"A B {name}", "triples": [("A", name, "B")]} for name in ("SUED", "sued", "Left", "left")]
    read = read_records(rows, relations=["Sued", "sued"])
    assert [record.triples[0].relation for record in read] == ["Sued", "sued", "Left", "Left"]
