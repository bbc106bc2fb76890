import gzip
import io
import os
import sys

import pandas
import pytest

from hfre import InputError
from hfre.data import read_documents, read_records, record_line
from tests.data import samples
from tests.data.samples import SAMPLE, save


def texts(inputs, **options):
    return [record.text for record in read_documents(inputs, **options)]


def test_a_folder_gives_a_record_per_file_in_order(tmp_path, caplog):
    (tmp_path / "sub").mkdir()
    for name, content in {
        "b.txt": "",
        "a.txt": "text\r\n{kept}",
        "sub/c.txt": "C",
        ".hidden": "x",
        "d.png": "x",
        "facts.csv": "head,relation,tail\n",
    }.items():
        save(tmp_path / name, content)
    assert texts(tmp_path) == ["text\r\n{kept}", "", "C"]
    assert next(read_documents(tmp_path)).source == str(tmp_path / "a.txt")
    assert "d.png" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_in_another_encoding_can_be_written_and_a_linked_folder_is_reported(tmp_path, caplog):
    save(tmp_path / os.fsdecode(b"caf\xe9.txt"), "A")
    (tmp_path / "loop").symlink_to(tmp_path)
    (record,) = read_documents(tmp_path)
    assert rb"caf\\xe9.txt" in record_line(record).encode() and "such as loop" in caplog.text


def test_the_file_that_output_is_sent_to_is_never_read(tmp_path, monkeypatch):
    save(tmp_path / "a.txt", "A")
    out = save(tmp_path / "found.jsonl", '{"text": "A"}\n')
    with out.open("a") as stream:
        monkeypatch.setattr("hfre.data.io.documents._OUTPUT_STREAMS", [stream.fileno()])
        assert texts(tmp_path) == ["A"]
        with pytest.raises(InputError, match="the output is sent there too"):
            texts(out)


def test_a_table_gives_a_record_per_row_with_its_other_columns(tmp_path):
    path = save(tmp_path / "a.csv", "ID;Subject;Label;Text\n007;Hi;spam;Same\n2;;;Same\n3;;;\n")
    found = [(record.id, record.text, record.meta, record.triples) for record in read_documents(path)]
    assert found == [
        ("007", "Same", {"Subject": "Hi", "Label": "spam"}, None),
        ("2", "Same", None, None),
        ("3", "", None, None),
    ]


@pytest.mark.parametrize("header", ["id,text,note", "ID,Sentence,note"])
def test_a_data_frame_gives_the_texts_of_its_file_and_no_nan(header, tmp_path):
    path = save(tmp_path / "a.csv", f"{header}\n1,One,\n,Two,b\n3,,c\n")
    records = list(read_documents(pandas.read_csv(path)))
    assert [(r.id, r.text) for r in records] == [(r.id, r.text) for r in read_documents(path)]
    assert "NaN" not in record_line(records[0])


def test_labelled_formats_keep_their_mentions(tmp_path):
    samples.brat(tmp_path, SAMPLE)
    samples.lin(tmp_path, SAMPLE)
    assert [len(record.mentions) for record in read_documents(tmp_path)] == [2, 2]


def test_markup_becomes_plain_text(tmp_path):
    page = "<h1>News</h1><script>if (a<b) x()</script><p>Or<b>la</b> &amp;\n Tarn<!-- no --></p>AT&T"
    assert texts(save(tmp_path / "a.html", page)) == ["News\n\nOrla & Tarn\n\nAT&T"]
    assert texts(save(tmp_path / "a.md", "# News\n**Orla** buys [Tarn](x.html).\n")) == ["News\n\nOrla buys Tarn."]


def test_docx(tmp_path):
    document = pytest.importorskip("docx").Document()
    document.add_paragraph("Orla buys Tarn.")
    document.add_table(1, 1).cell(0, 0).text = "In a table."
    document.save(tmp_path / "a.docx")
    assert texts(tmp_path) == ["Orla buys Tarn.\n\nIn a table."]


def test_a_tag_inside_a_sentence_neither_cuts_it_nor_hides_the_rest(tmp_path):
    page = "<p><ix:nonNumeric>Orla</ix:nonNumeric> is in <label>Lund</label>.</p>"
    assert texts(save(tmp_path / "a.html", page)) == ["Orla is in Lund."]
    prose = "Use a <script> tag<!-- no -->.\n\n<b>Orla</b> buys<br>Tarn."
    assert texts(save(tmp_path / "a.md", prose)) == ["Use a <script> tag.\n\nOrla buys\nTarn."]
    table = "|a|\n|-|\n|<ul><li>Orla</li><li>Tarn</ul>|"
    assert texts(save(tmp_path / "b.md", table)) == ["a\n\nOrla\n\nTarn"]


def test_a_text_may_begin_as_parquet_does_and_a_markdown_table_has_no_row_of_dashes(tmp_path):
    assert texts(save(tmp_path / "a.txt", "PAR1 is a receptor.")) == ["PAR1 is a receptor."]
    assert texts(save(tmp_path / "a.csv", "|id|text|\n|:--|---|\n|1|One|\n")) == ["One"]


def test_a_docx_gives_all_its_visible_text_once(tmp_path):
    docx = pytest.importorskip("docx")
    document, space = docx.Document(), docx.oxml.ns.nsdecls("w")
    paragraph = document.add_paragraph("Orla buys ")
    for tag, word in [("moveFrom", "Vela"), ("ins", "Tarn"), ("smartTag", " Works.")]:
        paragraph._p.append(docx.oxml.parse_xml(f"<w:{tag} {space}><w:r><w:t>{word}</w:t></w:r></w:{tag}>"))
    control = f"<w:sdt {space}><w:sdtContent><w:p><w:r><w:t>A form.</w:t></w:r></w:p></w:sdtContent></w:sdt>"
    paragraph._p.addnext(docx.oxml.parse_xml(control))
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(1, 1)).text, table.cell(0, 2).text = "Merged", "cell"
    document.save(tmp_path / "a.docx")
    assert texts(tmp_path) == ["Orla buys Tarn Works.\n\nA form.\n\nMerged cell"]


def test_a_page_break_parts_words_and_a_deleted_paragraph_mark_parts_none(tmp_path):
    docx = pytest.importorskip("docx")
    document, space = docx.Document(), docx.oxml.ns.nsdecls("w")
    paragraph = document.add_paragraph("Ida")
    paragraph.add_run().add_break(docx.enum.text.WD_BREAK.PAGE)
    paragraph.add_run("Orla buys ")
    paragraph._p.insert(0, docx.oxml.parse_xml(f"<w:pPr {space}><w:rPr><w:del/></w:rPr></w:pPr>"))
    document.add_paragraph("Tarn.")
    document.save(tmp_path / "a.docx")
    assert texts(tmp_path) == ["Ida\nOrla buys Tarn."]
    with pytest.raises(InputError, match="is a document"):
        list(read_records(tmp_path / "a.docx"))


def test_a_gzipped_page_loses_its_markup(tmp_path):
    (tmp_path / "a.html.gz").write_bytes(gzip.compress(b"<p>Orla <b>buys</b>.</p>"))
    assert texts(tmp_path) == ["Orla buys."]


def test_pdf(tmp_path):
    pytest.importorskip("pypdf")
    figure = pytest.importorskip("matplotlib.figure").Figure()
    figure.text(0, 0.5, "Orla sells pu-\nmps.")
    figure.savefig(tmp_path / "a.pdf")
    assert texts(tmp_path) == ["Orla sells pumps."]


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(InputError, match=r"a\.pdf needs an extra.*\[documents\]"):
        texts(save(tmp_path / "a.pdf", "%PDF-1.4"))


def test_json_lines_on_standard_input_are_read_as_they_come(monkeypatch):
    first = '{"id": 1, "text": "One", "meta": [1]}\n'
    monkeypatch.setattr(sys, "stdin", io.StringIO(first + '{"text": "Two"}\n'))
    record = next(read_documents("-"))
    assert (record.id, record.meta, sys.stdin.tell()) == ("1", [1], len(first))


@pytest.mark.parametrize(
    ("given", "found"), [("Où\nest-il?\n", ["Où\nest-il?\n"]), ("id,text\n1,A\n2,B\n", ["A", "B"]), ("", [""])]
)
def test_other_standard_input_is_read_as_a_file(given, found, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    assert texts("-") == found


def test_passages_end_between_sentences_and_lose_nothing(tmp_path):
    text = "Dr. Lund sold the pumps to Orla. " * 5000
    passages = texts(save(tmp_path / "a.txt", text), in_passages=True)
    assert len(passages) > 2 and "".join(passages) == text and all(p.startswith("Dr. Lund") for p in passages)


def test_no_row_in_memory_is_skipped():
    with pytest.raises(InputError, match="row 201"):
        texts([{"text": "fine"}] * 200 + [{"text": None}])


def test_missing_empty_and_binary_inputs(tmp_path):
    for path, message in [
        (tmp_path / "no.txt", "does not exist"),
        (tmp_path, "no documents"),
        ("a b " * 200, "does not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            texts(path)
    with pytest.raises(InputError, match="not a text file"):
        texts(save(tmp_path / "a.bin", "\x7fELF\0\0\0\1\2"))
