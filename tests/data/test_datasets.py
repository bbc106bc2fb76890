import http.server
import pickle
import threading

import datasets
import pytest

import hfre
from hfre import InputError, Mention, Record
from hfre.data import Nyt10Builder, read_records
from tests.data import samples
from tests.data.samples import SAMPLE, Sample, facts_in, save
from tests.data.test_writing import RECORDS

FACT = ("Brückner", "supplies", "Ostrava")


def test_a_dataset_is_memory_mapped_and_loses_nothing():
    records = [*RECORDS, Record("Bo", entities=[Mention("Bo", 0, 2, type="Person")])]
    data = hfre.load_dataset(records)
    assert data.cache_files and data[0]["meta"]["n"][0] == 1
    assert list(read_records(data)) == list(read_records(pickle.loads(pickle.dumps(data)))) == records
    assert list(read_records(data.select([3, 0]))) == [records[3], records[0]]
    assert list(read_records(data.to_iterable_dataset())) == records


def test_a_dataset_reads_back_from_pandas():
    assert facts_in(read_records(hfre.load_dataset(RECORDS).to_pandas())) == facts_in(RECORDS)


def test_other_people_s_datasets():
    data = datasets.Dataset.from_list([{"sentence": "Bo met Ida.", "head": "Bo", "label": "met", "tail": "Ida"}])
    for source in (data, data.class_encode_column("label"), data.to_pandas()):
        assert facts_in(read_records(source)) == [("Bo", "met", "Ida")]
    with pytest.raises(InputError, match="splits train"):
        list(read_records(datasets.DatasetDict(train=data)))


def built(folder, *arguments, **options):
    builder = Nyt10Builder(*arguments, cache_dir=str(folder / "cache"), **options)
    builder.download_and_prepare()
    return builder.as_dataset()


def test_an_edited_file_gives_its_new_rows(tmp_path):
    for relation in ("buys", "owns"):
        path = samples.lin(tmp_path, Sample(["a", "b"], 0, 1, relation))
        assert hfre.load_dataset(path)[0]["triples"][0]["relation"] == relation
        assert built(tmp_path, path)["train"][0]["triples"][0]["relation"] == relation


def test_the_builder_notices_an_edit_of_brat_s_labels_and_one_after_it_was_made(tmp_path):
    text = save(tmp_path / "memo.txt", "a b")
    builders = []
    for relation in ("buys", "owns"):
        save(tmp_path / "memo.ann", f"T1\tX 0 1\ta\nT2\tX 2 3\tb\nR1\t{relation} Arg1:T1 Arg2:T2\n")
        builders.append(Nyt10Builder(text, cache_dir=str(tmp_path / "cache")))
        assert built(tmp_path, text)["train"][0]["triples"][0]["relation"] == relation
    with pytest.raises(InputError, match="have changed"):
        builders[0].download_and_prepare()


def test_a_dataset_is_written_as_its_records(tmp_path):
    path = samples.lin(tmp_path, SAMPLE)
    hfre.data.write_records(hfre.load_dataset(path), tmp_path / "again.jsonl")
    assert list(read_records(tmp_path / "again.jsonl")) == list(read_records(path))


def test_the_builder_reads_three_formats_mapped_or_streamed(tmp_path):
    files = {write.__name__: write(tmp_path, SAMPLE) for write in (samples.lin, samples.opennre, samples.zeng)}
    labels = save(tmp_path / "labels.json", '{"NA": 0, "supplies": 7}')
    streamed = Nyt10Builder(files, labels, cache_dir=str(tmp_path / "cache")).as_streaming_dataset()
    for splits in (built(tmp_path, files, labels), streamed):
        assert {name: facts_in(read_records(rows)) for name, rows in splits.items()} == {name: [FACT] for name in files}


def test_the_builder_shows_the_bad_line(tmp_path):
    with pytest.raises(InputError, match="line 1"):
        built(tmp_path, save(tmp_path / "a.txt", "m.1 m.2 a ###END###\n"))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server in place of the corpora's hosts. Maps a path to its body and its stated length."""
    files = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in files:
                return self.send_error(404)
            body, length = files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            return self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        for variable in ("HFRE_FEWREL_URL", "HFRE_OPENNRE_URL"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HFRE_CACHE", str(tmp_path / "hfre"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield files
        server.shutdown()


def test_fewrel_is_downloaded_once_and_whole(mirror, tmp_path):
    body = samples.fewrel(tmp_path, SAMPLE).read_bytes()
    with pytest.raises(InputError, match="404"):
        list(read_records("fewrel:val_wiki"))
    mirror["/val_wiki.json"] = body[:20], len(body)
    with pytest.raises(InputError, match="cut short"):
        list(read_records("fewrel:val_wiki"))
    mirror["/val_wiki.json"] = body, None
    assert facts_in(read_records("fewrel:val_wiki")) == [FACT]
    mirror.clear()
    assert len(hfre.load_dataset("fewrel:val_wiki")) == 1
    with pytest.raises(InputError, match="Choose from fewrel:train_wiki"):
        list(read_records("fewrel:test"))


def test_the_builder_downloads_nyt10_by_default(mirror, tmp_path):
    body = samples.opennre(tmp_path, SAMPLE).read_bytes()
    mirror.update({"/nyt10/nyt10_train.txt": (body * 2, None), "/nyt10/nyt10_test.txt": (body, None)})
    assert built(tmp_path).num_rows == {"train": 2, "test": 1}


ROWS = [
    {"text": "A owns B", "triples": [{"head": "A", "relation": "owns", "tail": "B"}], "meta": {"page": 1}},
    {"text": "A met B", "triples": [{"head": "A", "relation": "NA", "tail": "B"}], "meta": {"line": [2]}},
    {"text": "Nothing", "triples": [], "meta": {"page": 3}},
]


def test_a_dataset_gives_the_rows_that_it_shows():
    data, expected = hfre.load_dataset(ROWS), list(read_records(ROWS))
    with pytest.raises(InputError, match="select"):
        list(read_records(data[:]))
    assert list(read_records(data.to_iterable_dataset().filter(lambda row: True))) == expected
    emptied = data.with_transform(lambda batch: batch | {"triples": [[] for _ in batch["text"]]})
    assert [record.triples for record in read_records(emptied)] == [[], [], []]


def test_a_class_label_inside_the_triples_is_read_as_its_name(tmp_path):
    name = datasets.Value("string")
    triple = {"head": name, "relation": datasets.ClassLabel(names=["NA", "owns"]), "tail": name}
    features = datasets.Features(text=name, triples=datasets.List(triple))
    data = datasets.Dataset.from_list(ROWS).remove_columns("meta").cast(features)
    data.to_parquet(tmp_path / "data.parquet")
    for source in (data, data.to_iterable_dataset(), tmp_path / "data.parquet"):
        assert [t.relation for record in read_records(source) for t in record.triples] == ["owns", "NA"]
