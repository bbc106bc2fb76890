import errno
import io
import json
import queue
import shutil
from unittest.mock import Mock

import pytest

import hfre
from hfre import Record
from hfre.cli.extract import _as_they_come
from hfre.data import read_records, write_records
from hfre.extraction import resuming
from tests.tiny import corpus


@pytest.fixture
def extract(run, trained_span, tmp_path):
    (tmp_path / "examples.csv").write_text("text,head,relation,tail\nNoor sued Vela.,Noor,sued,Vela\n")
    write_records([Record(r.text, id=str(n)) for n, r in enumerate(corpus(3))], tmp_path / "texts.jsonl")
    common = ["--model", trained_span, "--examples", tmp_path / "examples.csv", "--precision", "fp32"]
    return lambda *options, text=tmp_path / "texts.jsonl": run("extract", text, *common, *options)


def test_a_folder_gives_one_record_a_file(extract, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.txt").write_text("Lena left Brio. Ines sued Lumen.\n")
    (tmp_path / "docs/b.txt").write_text("")
    code, out, err = extract(text=tmp_path / "docs")
    first, second = map(json.loads, out.splitlines())
    assert code == 0 and "1 triples in 2 texts" in err and second["triples"] == [] and second["complete"] is False
    assert first["triples"][0]["head"] == {"text": "Ines", "start": 16, "end": 20}
    assert "Ines --sued--> Lumen" in extract("--pretty", text=tmp_path / "docs")[1]


def test_any_letters_are_printed_under_a_locale_that_lacks_them(extract, tmp_path, monkeypatch):
    (tmp_path / "北京.txt").write_text("Ines sued Lumen.")
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert extract("--pretty", text=tmp_path / "北京.txt")[0] == 0
    assert "北京.txt" in stream.buffer.getvalue().decode()


def test_a_tilde_is_the_home_folder_in_what_is_read_and_written(run, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    shutil.copytree(tiny_encoder, tmp_path / "encoder")
    write_records(corpus(), "~/train.jsonl")
    (tmp_path / "run.toml").write_text('train = ["~/train.jsonl"]\nencoder = "~/encoder"\nout = "~/model"\nsteps = 1')
    assert run("train", "bags", "--config=~/run.toml")[0] == 0
    hfre.Extractor.from_pretrained("~/model").save_pretrained("~/saved")
    command = "extract", "~/train.jsonl", "--model=~/saved", "--out=~/found.jsonl"
    assert run(*command)[0] == 0 and "already exists" in run(*command)[2]
    assert (tmp_path / "found.jsonl").exists() and not any((tmp_path / "elsewhere").iterdir())
    config = (tmp_path / "saved/config.json").read_text()
    assert str(tmp_path) not in config and "~/" not in config


def test_the_examples_the_names_and_an_earlier_output_are_no_documents_of_their_folder(extract, tmp_path):
    names, out = tmp_path / "names.txt", tmp_path / "found.jsonl"
    names.write_text("Noor\nVela\n")
    for _ in range(2):
        assert extract("--entities", names, "--out", out, "--overwrite", text=tmp_path)[0] == 0
        assert [record.text for record in read_records(out)] == [record.text for record in corpus(3)]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_stopped_run_leaves_no_output_and_resumes_whole(extract, tmp_path, monkeypatch, suffix, fault):
    out, line = tmp_path / f"found{suffix}", resuming.record_line

    def fail_at_ten(record):
        if record.id == "10":
            raise fault
        return line(record)

    with monkeypatch.context() as patch:
        patch.setattr(resuming, "record_line", fail_at_ten)
        assert extract("--out", out)[0] != 0
    (journal,) = tmp_path.glob("*.unfinished")
    journal.write_bytes(journal.read_bytes()[:-9])  # as after a kill in mid-line
    assert not out.exists() and "--resume" in extract("--out", out)[2]
    assert "same model" in extract("--out", out, "--resume", "--threshold", 0.9)[2]
    changed = [Record(r.text, id=r.id, meta={"batch": 2}) for r in read_records(tmp_path / "texts.jsonl")]
    write_records(changed, tmp_path / "changed.jsonl")
    assert "Input 1 is not the one" in extract("--out", out, "--resume", text=tmp_path / "changed.jsonl")[2]
    assert "Resuming after 9 records" in extract("--out", out, "--resume")[2] and not journal.exists()
    assert [record.id for record in read_records(out)] == [str(n) for n in range(24)]
    assert "already exists" in extract("--out", out)[2]


def test_a_running_job_is_not_joined_and_a_file_that_appears_meanwhile_is_kept(extract, tmp_path, monkeypatch):
    out, line, errors = tmp_path / "found.jsonl", resuming.record_line, []

    def interfere(record):
        if record.id == "10":
            errors.append(extract("--out", out, "--resume")[2])
            out.write_text("mine")
        return line(record)

    monkeypatch.setattr(resuming, "record_line", interfere)
    assert "already exists" in extract("--out", out)[2] and out.read_text() == "mine"
    assert "still writing" in errors[0]
    assert "Resuming after 24 records" in extract("--out", out, "--resume", "--overwrite")[2]
    assert not list(tmp_path.glob(".*"))


def test_a_run_does_not_resume_with_a_changed_extractor(run, extract, trained_span, tmp_path, monkeypatch):
    extractor = hfre.Extractor(trained_span, corpus(2))
    extractor.save_pretrained(tmp_path / "saved")
    command = "extract", tmp_path / "texts.jsonl", "--model", tmp_path / "saved", "--out", tmp_path / "found.csv"
    monkeypatch.setattr(resuming, "write_records", Mock(side_effect=KeyboardInterrupt))
    assert run(*command)[0] != 0
    extractor.remove_relation("sued")
    extractor.save_pretrained(tmp_path / "saved", overwrite=True)
    assert "same model" in run(*command, "--resume")[2]


def test_a_slow_pipe_is_answered_before_it_ends():
    pipe = queue.Queue()
    groups = _as_they_come(iter(pipe.get, None))
    for text in ("one", "two"):
        pipe.put(Record(text))
        assert next(groups) == [Record(text)]
    pipe.put(None)
    assert not any(groups)


def test_bad_input_exits_2_with_one_message(extract, run, tmp_path, trained_span):
    assert run("extract", tmp_path / "texts.jsonl", "--model", trained_span)[2].startswith(
        "hfre: A few-shot model needs"
    )
    (tmp_path / "examples.csv").write_text("text,head,relation,tail\nNoor sued Vela.,Nora,sued,Vela\n")
    code, out, err = extract()
    assert (code, out, err.count("\n")) == (2, "", 1) and "examples.csv" in err and "2" in err and "Nora" in err


def test_review_prints_an_estimate(run, trained_span, tmp_path):
    write_records(corpus(3), tmp_path / "examples.csv")
    code, out, _ = run("review", tmp_path / "examples.csv", "--model", trained_span, "--wanted-precision", 0.5)
    assert code == 0 and [line.split()[0] for line in out.splitlines()[:5]] == [
        "examples",
        "precision",
        "recall",
        "f1",
        "threshold",
    ]
