import datetime

import openpyxl
import pandas
import pytest

from hfre import InputError
from hfre.data import Fact, Name, read_aliases, read_entities, read_facts, read_records
from hfre.data.io.documents import read_documents
from tests.data.samples import facts_in, save

CLEAN = 'head,relation,tail\nMüller,born in,"Köln, Süd"\nNA,null,007\n'
FACTS = [Fact("Müller", "born in", "Köln, Süd"), Fact("NA", "null", "007")]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r").encode(),
        "sep=;\r\nSubject;Predicate;Object;;\r\nMüller;born in;Köln, Süd;;\r\n;;;;\r\nNA;null;007;;\r\n".encode(),
        "Our facts, 2031\n\nTAIL\tHEAD\tRELATION\nKöln, Süd\tMüller\tborn in\n\n007\tNA\tnull".encode(),
        'head, relation, tail\nMüller , born in, "Köln, Süd"\nhead, relation, tail\nNA, null, 007\n'.encode(),
    ],
)
def test_tables_as_people_save_them(content, tmp_path):
    (tmp_path / "facts.csv").write_bytes(content)
    assert read_facts(tmp_path / "facts.csv") == FACTS


def test_a_relation_s_spellings_are_one_relation(tmp_path, caplog):
    path = save(tmp_path / "a.csv", "```csv\nhead,relation,tail\nBo,born_in,Lund\nIda,Born in.,Lund\n```\n")
    assert [fact.relation for fact in read_facts(path)] == ["born_in"] * 2
    assert "1 labels 'Born in.' read as born_in" in caplog.text


def test_chinese_excel(tmp_path):
    (tmp_path / "a.csv").write_bytes("text,head,relation,tail\n李华出生于杭州。,李华,出生地,杭州\n".encode("gbk"))
    assert facts_in(read_records(tmp_path / "a.csv")) == [("李华", "出生地", "杭州")]


def test_a_cell_merged_downwards_counts_for_each_row_beside_it(tmp_path):
    book = openpyxl.Workbook()
    rows = ["head,relation,tail", "", "Bo,owns,Orla", ",,Vela", ",left,Brio", "", "Ida,sued,Tarn", "Kofi,sued,"]
    for row in rows:
        book.active.append([cell or None for cell in row.split(",")])
    for cells in ("A1:A2", "A3:A6", "B3:B4", "C7:D8"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    facts = ["Bo owns Orla", "Bo owns Vela", "Bo left Brio", "Ida sued Tarn", "Kofi sued Tarn"]
    assert read_facts(tmp_path / "a.xlsx") == [Fact(*fact.split()) for fact in facts]


def test_workbook_cells_read_as_they_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in [
        ["Facts"],
        [],
        ["Head", "Relation", "Tail"],
        [7, "founded", 1990.0],
        ["Bo", "born", datetime.date(1980, 2, 1)],
    ]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read_facts(tmp_path / "a.xlsx") == [Fact("007", "founded", "1990"), Fact("Bo", "born", "1980-02-01")]


def test_a_leading_quote_mark_is_kept(tmp_path):
    assert next(read_records(save(tmp_path / "a.csv", "id,text\n1,'' Go on\n"))).text == "'' Go on"


def test_a_script_s_tabs_need_no_quoting(tmp_path):
    path = save(tmp_path / "a.tsv", 'text\thead\trelation\ttail\n"Go," Bo told Ida.\tBo\ttold\tIda\n')
    assert next(read_records(path)).text == '"Go," Bo told Ida.'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,head,tail\na b,a,b\n", "no column called relation"),
        ("a b,a,r,b\n", "Start it with the header text,head,relation,tail"),
        ("text,head,relation,tail\na, b,a,r,b\n", "line 2: 5 cells under 4 columns"),
        ('text,head,relation,tail\n"a\nb",a,r,b\n"a b,a,r,b\n', "line 4: a quote is unclosed"),
        ("text,head,relation,tail\na b,a,,b\n", "line 2: the relation is empty"),
        ("text,head,Head,relation,tail\n", "two columns are called head"),
    ],
)
def test_a_broken_table_names_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        list(read_records(save(tmp_path / "a.csv", content)))


def test_facts_from_memory_and_json(tmp_path):
    path = save(tmp_path / "a.jsonl", '{"subject": "Bo", "predicate": "born", "object": 1990}\n')
    for source in (path, [("Bo", "born", 1990)], [["Bo", "born", "1990"]], [Fact("Bo", "born", "1990")]):
        assert read_facts(source) == [Fact("Bo", "born", "1990")]


def test_aliases(tmp_path):
    path = save(tmp_path / "a.csv", "Entity,Aliases\nOrla Ltd,Orla | OL\nTarn,\n")
    for source in (path, {"Orla Ltd": ["Orla", "OL"]}, {"Orla": "Orla Ltd", "OL": "Orla Ltd"}):
        assert read_aliases(source) == [("Orla", "Orla Ltd"), ("OL", "Orla Ltd")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Orla, Ltd\n\nNA\n"),
        ("a.csv", '"Orla, Ltd"\nNA\n'),
        ("a.csv", "Name\nOrla, Ltd\nNA\n"),
        ("a.csv", 'head,relation,tail\n"Orla, Ltd",owns,NA\n'),
        ("a.json", '["Orla, Ltd", "NA"]'),
    ],
)
def test_entity_lists(name, content, tmp_path):
    assert read_entities(save(tmp_path / name, content)) == [Name("Orla, Ltd"), Name("NA")]


def test_a_name_that_looks_like_a_header_hides_no_other(tmp_path):
    assert len(read_entities(save(tmp_path / "a.txt", "Orla\nEntity\nTarn\n"))) == 3


@pytest.mark.parametrize("content", ["Company Name,Type\nOrla,ORG\nLund,\n", "Firma;Art\nOrla;AG\n"])
def test_a_table_of_entities_needs_its_name_column(content, tmp_path):
    with pytest.raises(InputError, match="several columns, and none is called name"):
        read_entities(save(tmp_path / "a.csv", content))


def test_facts_serve_as_entities_in_any_container(tmp_path):
    frame = pandas.DataFrame([{"subject": "Bo", "predicate": "at", "object": "Orla", "object_id": "c1"}])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for source in (frame, tmp_path / "a.parquet", tmp_path / "a.jsonl", read_facts(frame)):
        assert read_entities(source) == [Name("Bo"), Name("Orla", "c1")]


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row.split(","))
    book.save(path)
    return path


def test_two_sheets_that_fit_are_refused_even_if_one_has_more_columns(tmp_path):
    sheets = {"Old": ["head,relation,tail", "a,r,b"], "New": ["head,relation,tail,head_id", "c,r,d,1"]}
    with pytest.raises(InputError, match="the sheets Old, New all fit"):
        read_facts(workbook(tmp_path / "a.xlsx", **sheets))
    lists = {"People": ["Our people", "name", "Ida"], "Firms": ["Our firms", "name", "Orla"]}
    with pytest.raises(InputError, match="the sheets People, Firms all fit"):
        read_entities(workbook(tmp_path / "b.xlsx", **lists))


def test_a_folder_s_workbook_without_text_is_passed_over(tmp_path):
    workbook(tmp_path / "budget.xlsx", May=["ID,Amount", "1,2"], June=["ID,Amount", "1,3"])
    save(tmp_path / "a.csv", "Document,Content\nreport.pdf,Bo left.\n")
    assert [record.text for record in read_documents(tmp_path)] == ["Bo left."]


def test_a_cell_that_says_text_is_no_header(tmp_path):
    with pytest.raises(InputError, match="no column called text"):
        list(read_documents(save(tmp_path / "a.csv", ',type,message\n1,image,"A\nB"\n2,text,Hello\n3,text,Bye\n')))
    for title in ("Notes,\n", "Made on,Monday\n\n", "Notes, of May, 2020\n"):
        assert [record.text for record in read_documents(save(tmp_path / "a.csv", f"{title}day,text\n1,Hi\n"))] == [
            "Hi"
        ]


def test_an_id_that_pandas_saved_as_a_decimal_is_the_whole_number(tmp_path):
    facts = [Fact("Bo", "at", "Orla", "1", "2"), Fact("Orla", "in", "Lund", "2")]
    rows = [("Bo", "at", "Orla", 1, 2), ("Orla", "in", "Lund", 2, None)]
    pandas.DataFrame(rows, columns=["head", "relation", "tail", "head_id", "tail_id"]).to_csv(tmp_path / "a.csv")
    assert "2.0" in (tmp_path / "a.csv").read_text() and read_facts(tmp_path / "a.csv") == facts


def test_an_empty_list_of_entities_is_refused(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        read_entities(save(tmp_path / "a.txt", "\n"))


def test_the_files_of_one_input_spell_a_relation_alike(tmp_path):
    names = "works_for", "Works For"
    files = [save(tmp_path / f"{name}.csv", f"text,head,relation,tail\nBo at Orla,Bo,{name},Orla\n") for name in names]
    assert facts_in(read_records(files)) == [("Bo", "works_for", "Orla")] * 2


def test_merged_rows_keep_each_value_of_their_other_columns(tmp_path):
    rows = "text,head,relation,tail,by,verdict,note\nA B C,A,owns,B,me,right,\nA B C,A,owns,C,me,wrong,check\n"
    (record,) = read_records(save(tmp_path / "a.csv", rows))
    assert record.meta == {"by": "me", "verdict": ["right", "wrong"], "note": "check"}


def test_na_makes_a_negative_example_though_complete_is_empty(tmp_path):
    rows = "text,head,relation,tail,complete\nRain.,,NA,,\nSnow.,,,,\n"
    assert [record.is_negative for record in read_records(save(tmp_path / "a.csv", rows))] == [True, False]
