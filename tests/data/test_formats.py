import gzip
import io
import json
import uuid

import pandas
import pytest

from hfre import InputError
from hfre.data import FORMATS, read_label_map, read_records
from hfre.data.spans.mentions import from_utf16
from tests.data import samples
from tests.data.samples import SAMPLE, WRITERS, Sample, facts_in, save, save_json


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_is_told_by_its_content(write, tmp_path):
    path = write(tmp_path, SAMPLE)
    if write is not samples.brat:
        path = path.rename(tmp_path / "data")
    [record] = read_records(path)
    [triple] = record.triples
    assert (record.text, triple.head.span, triple.tail.span) == (SAMPLE.text, SAMPLE.span(7), SAMPLE.span(2))
    assert triple.relation == ("7" if write is samples.zeng else "supplies")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_can_be_named(name, tmp_path):
    path = getattr(samples, name.replace("-", "_"))(tmp_path, SAMPLE)
    assert list(read_records(path, format=name)) == list(read_records(path))


def test_a_wrong_format_is_refused(tmp_path):
    path = samples.spert(tmp_path, SAMPLE)
    with pytest.raises(InputError, match=r"spert.json, row 1: .* is missing.*tacred"):
        list(read_records(path, format="tacred"))
    with pytest.raises(InputError, match="Choose from brat"):
        read_records(path, format="conll")
    with pytest.raises(InputError, match="no known format"):
        list(read_records(save(tmp_path / "notes.txt", "Only some prose.\n")))


@pytest.mark.parametrize("write", [samples.spert, samples.tacred, samples.brat, samples.doccano, samples.label_studio])
def test_entities_keep_their_types(write, tmp_path):
    [record] = read_records(write(tmp_path, SAMPLE))
    assert {mention.text for mention in record.entities} == {"Ostrava", "Brückner"}
    assert record.triples[0].head.type.lower() == "org"


@pytest.mark.parametrize(
    ("write", "word"),
    [
        (samples.tacred, "no_relation"),
        (samples.semeval, "Other"),
        (samples.opennre, "unknown"),
        (samples.deepke, "None"),
        (samples.table, "n/a"),
    ],
)
def test_each_word_for_no_relation_is_na(write, word, tmp_path, caplog):
    assert facts_in(read_records(write(tmp_path, Sample(["a", "b"], 0, 1, word)))) == [("a", "NA", "b")]
    assert f"1 labels {word!r} read as NA" in caplog.text


def test_fewrel_has_a_record_per_row_and_no_empty_id(tmp_path):
    rows = json.loads(samples.fewrel(tmp_path, SAMPLE).read_text())["supplies"]
    first, second = read_records(save_json(tmp_path / "two.json", {"P1": rows, "P2": rows}))
    assert (first.triples[0].head.id, first.triples[0].tail.id, second.triples[0].relation) == ("Q1", None, "P2")


def test_a_token_span_outside_its_row_names_the_row_and_the_unit(tmp_path):
    row = {"tokens": ["Orla", "left", "Tarn"], "h": ["orla", "", [[0]]], "t": ["tarn", "", [[10, 11, 12, 13]]]}
    with pytest.raises(InputError, match=r"few.json, row 1 of P9: the token span \(10, 14\).* 3 tokens"):
        list(read_records(save_json(tmp_path / "few.json", {"P9": [row]})))


def test_tacred_restores_brackets_and_keeps_the_parse():
    row = {"token": ["-LRB-", "Orla", "-RRB-", "Tarn"], "relation": "r", "subj_start": 1, "subj_end": 1}
    row |= {"obj_start": 3, "obj_end": 3, "stanford_head": ["2", "0", "2", "2"], "stanford_deprel": list("abcd")}
    [record] = read_records([row])
    assert (record.text, record.triples[0].tail.span) == ("( Orla ) Tarn", (9, 13))
    assert record.meta["dependencies"][:2] == [[0, 1, 1, "a"], [2, 6, -1, "b"]]


def test_lin_finds_a_name_outside_a_longer_one(tmp_path):
    path = save(tmp_path / "a.txt", "m.1 m.2 port_ash port_ash_united r port_ash_united play in port_ash . ###END###\n")
    [record] = read_records(path)
    assert (record.triples[0].head.start, record.triples[0].tail.start, record.triples[0].head.id) == (24, 0, "m.1")


def test_hoffmann_keeps_the_judgement(tmp_path):
    assert next(read_records(samples.hoffmann(tmp_path, SAMPLE))).meta == {"judgement": "y"}


def test_a_label_map_names_numbers_and_reports_what_it_lacks(tmp_path, caplog):
    labels = save(tmp_path / "map.txt", "2\nNA 0\nbuys from 7\n")
    assert facts_in(read_records(samples.zeng(tmp_path, SAMPLE), labels=labels))[0][1] == "buys from"
    assert facts_in(read_records(samples.lin(tmp_path, SAMPLE), labels=labels))[0][1] == "supplies"
    assert "lacks supplies" in caplog.text


@pytest.mark.parametrize(
    "content", ['{"NA": 0, "owns": 1}', "NA\t0\nowns\t1\n", "type,relation,index\nx,None,0\nx,owns,1.0\n"]
)
def test_label_maps_in_three_layouts(content, tmp_path):
    assert read_label_map(save(tmp_path / "map", content)) == {"NA": 0, "owns": 1}


def test_a_label_map_in_a_workbook(tmp_path):
    pandas.DataFrame({"Relation": ["NA", "owns"], "ID": [0, 1]}).to_excel(tmp_path / "map.xlsx", index=False)
    assert read_label_map(tmp_path / "map.xlsx") == {"NA": 0, "owns": 1}


def test_gzipped_files_are_read(tmp_path):
    packed = tmp_path / "lin.txt.gz"
    packed.write_bytes(gzip.compress(samples.lin(tmp_path, SAMPLE).read_bytes()))
    assert facts_in(read_records(packed)) == [("Brückner", "supplies", "Ostrava")]


def test_convert_tells_what_it_read_and_repaired(tmp_path, run):
    code, out, err = run("convert", samples.casrel(tmp_path, SAMPLE))
    assert code == 0 and json.loads(out)["triples"][0]["head"]["text"] == "Brückner"
    assert "1 rows with a repeated triple" in err and "read 1 records with 1 triples (casrel format)" in err


def test_only_the_first_of_several_processes_converts(tmp_path, run, monkeypatch):
    monkeypatch.setattr("hfre.cli.is_main_process", lambda: False)
    assert run("convert", samples.casrel(tmp_path, SAMPLE)) == (0, "", "")


def test_convert_reads_standard_input(tmp_path, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(samples.table(tmp_path, SAMPLE).read_bytes())))
    code, out, _ = run("convert", "-")
    assert code == 0 and json.loads(out)["text"] == SAMPLE.text


def test_convert_leaves_no_file_after_an_error(tmp_path, run):
    bad = save(tmp_path / "bad.jsonl", '{"text": "fine"}\n{"text": \n')
    code, _, err = run("convert", bad, "--out", tmp_path / "out.jsonl")
    assert code == 2 and err.count("\n") == 1 and "bad.jsonl, line 2" in err
    assert list(tmp_path.iterdir()) == [bad]


@pytest.mark.parametrize("shift", [0, 2])
def test_doccano_s_offsets_may_count_an_emoji_as_one_character_or_two(shift):
    spans = [{"id": start, "start_offset": start + shift, "end_offset": start + shift + 4} for start in (3, 15)]
    row = {"text": "😀😀 Orla bought Tarn today.", "entities": spans, "url": "a.html", "Comments": []}
    (record,) = read_records([row | {"relations": [{"from_id": 3, "to_id": 15, "type": "bought"}]}])
    assert facts_in([record]) == [("Orla", "bought", "Tarn")] and record.meta == {"url": "a.html"}


def test_label_studio_s_other_fields_go_to_meta():
    (record,) = read_records([{"data": {"text": "Hi.", "page": 3}, "meta": {"by": "script"}, "annotations": []}])
    assert record.meta == {"page": 3, "by": "script"}


def test_a_uuid_is_an_id():
    assert next(read_records([{"text": "Hi.", "id": uuid.UUID(int=7)}])).id == str(uuid.UUID(int=7))


def test_offsets_in_utf16_equal_those_found_by_encoding():
    text = "😀a😀😀 b𝒜"
    assert [from_utf16(text, len(text[:n].encode("utf-16-le")) // 2) for n in range(8)] == list(range(8))
