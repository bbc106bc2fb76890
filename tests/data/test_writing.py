import csv

import openpyxl
import pytest

from hfre import InputError, Mention, Record, Triple
from hfre.data import read_records, record_line, write_records
from hfre.data.bags.table import Bags
from hfre.data.io.writing import SUFFIXES
from tests.data.samples import facts_in

TEXT = "=SUM(A1) pays '@Bo\r\n\x0b_x000A_ \u2028"
PAYS = Triple(Mention("=SUM(A1)", 0, 8, "007", "Org"), "+pays", Mention("'@Bo", 14, 18), 0.25, True, "owes")
RECORDS = [
    Record(TEXT, [PAYS], "1", source="a.txt", meta={"n": [1, 0.1234567890123456, None]}),
    Record(TEXT, [], "2", meta="12"),
    Record("  Rain.", [], "3", complete=True),
    Record("Not labelled.", id="4"),
    Record("", [], "5"),
]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_records_read_back_unchanged(suffix, tmp_path):
    write_records(iter(RECORDS), tmp_path / f"out{suffix}")
    assert list(read_records(tmp_path / f"out{suffix}")) == RECORDS
    write_records([], tmp_path / f"none{suffix}")
    assert list(read_records(tmp_path / f"none{suffix}")) == []


def test_formulas_stay_text(tmp_path):
    write_records(RECORDS, tmp_path / "a.xlsx")
    write_records(RECORDS, tmp_path / "a.csv")
    assert all(cell.data_type != "f" for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row)
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as stream:
        assert not any(cell.startswith(("=", "+", "-", "@")) for row in csv.reader(stream) for cell in row)


def test_a_line_is_one_line_to_any_tool():
    assert len(record_line(RECORDS[0]).splitlines()) == 1


def test_a_text_too_long_for_a_cell_is_written_by_sentence(tmp_path):
    [record] = read_records(
        [{"text": "It rained all day long. " * 1500 + "Bo met Ida.", "triples": [["Bo", "met", "Ida"]]}]
    )
    write_records([record], tmp_path / "a.csv")
    back = list(read_records(tmp_path / "a.csv"))
    assert back[-1].text == "Bo met Ida." and facts_in(back) == [("Bo", "met", "Ida")]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failed_write_keeps_the_old_file(suffix, tmp_path):
    def interrupted():
        yield RECORDS[0]
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(InputError, match="already exists"):
        write_records(RECORDS, path)
    with pytest.raises(KeyboardInterrupt):
        write_records(interrupted(), path, overwrite=True)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match="suffix"):
        write_records(RECORDS, tmp_path / "out.docx")


def test_a_long_meta_is_written_to_a_table_once(tmp_path):
    text = "Orla sells pumps. " * 2000
    write_records([Record(text, meta={"html": text})], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").stat().st_size < 5 * len(text)
    assert next(read_records(tmp_path / "a.csv")).meta == {"html": text}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # openpyxl's half-closed writers
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_is_an_os_error_and_leaves_no_file(suffix, tmp_path):
    resource = pytest.importorskip("resource")
    records, limits = [Record(f"Note {n**9}.") for n in range(3000)], resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        try:
            write_records(records, tmp_path / f"out{suffix}")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_table_keeps_the_negatives_of_a_complete_record(tmp_path):
    row = {"text": "A owns B, not C", "triples": [("A", "owns", "B")], "entities": ["C"], "complete": True}
    write_records(read_records([row]), tmp_path / "a.csv")
    before, after = (Bags.from_records(read_records(source)) for source in ([row], tmp_path / "a.csv"))
    assert after.pairs == before.pairs and len(before) == 6 and (after.labels == before.labels).all()
