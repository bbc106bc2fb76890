import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import datasets
import pandas
import pytest
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

import hfre
from hfre.data import write_records
from tests.tiny import FIRMS, PEOPLE, corpus

RECORDS = corpus(1, seed=3)
TEXTS = [record.text for record in RECORDS]
PAIRS = [{"text": r.text, "head": r.triples[0].head.text, "tail": r.triples[0].tail.text} for r in RECORDS]
KINDS = {"extractor": {}, "pcnn": {"entities": PEOPLE + FIRMS}, "factor-graph": {"entities": PEOPLE + FIRMS}}


@pytest.mark.parametrize("name", KINDS)
def test_extraction_is_the_extractors_for_every_kind_of_input(checkpoints, name):
    options = KINDS[name] | {"device": "cpu", "precision": "fp32"}
    records = hfre.Extractor.from_pretrained(checkpoints[name], **options).extract(TEXTS, threshold=0.0, top_k=3)
    expected = [record.to_dict()["triples"] for record in records]
    assert all(expected)
    extract = pipeline("triple-extraction", model=checkpoints[name], threshold=0.0, top_k=3, batch_size=4, **options)
    dataset = datasets.Dataset.from_dict({"text": TEXTS})
    assert extract(TEXTS) == expected
    for inputs in (iter(TEXTS), dataset, dataset["text"], KeyDataset(dataset, "text")):
        assert list(extract(inputs)) == expected
    assert [triple["relation"] for triple in extract(TEXTS[0], top_k=1)] == [expected[0][0]["relation"]]
    assert extract([]) == extract("") == []


@pytest.mark.parametrize("name", KINDS)
def test_classification_is_the_extractors(checkpoints, name):
    records = hfre.Extractor.from_pretrained(checkpoints[name]).classify(PAIRS)
    expected = [[{"label": triple.relation, "score": triple.score} for triple in record.triples] for record in records]
    classify = pipeline("relation-classification", model=str(checkpoints[name]))
    assert classify(PAIRS) == list(classify(datasets.Dataset.from_list(PAIRS))) == expected
    assert list(classify(pandas.DataFrame(PAIRS))) == expected
    assert [found["label"] for found in classify(PAIRS[0], top_k=2)] == [found["label"] for found in expected[0][:2]]


def test_a_bad_pair_among_many_shifts_no_result(checkpoints, tmp_path):
    rows = [PAIRS[0] | {"tail": "Nobody"}, *PAIRS * 60]
    with pytest.raises(hfre.InputError, match="Nobody"):
        pipeline("relation-classification", model=checkpoints["pcnn"])(rows)
    pandas.DataFrame(rows).to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.raises(hfre.InputError, match="Nobody"):
        hfre.Extractor.from_pretrained(checkpoints["pcnn"]).classify(tmp_path / "pairs.csv")


@pytest.mark.parametrize("name", ["extractor", "pcnn"])
def test_classified_pairs_keep_their_fields_from_memory_and_from_a_file(checkpoints, name, tmp_path):
    rows = [pair | {"id": "k", "head_id": "Q1", "page": "7"} for pair in PAIRS[:2]]
    pandas.DataFrame(rows).to_csv(tmp_path / "pairs.csv", index=False)
    extractor = hfre.Extractor.from_pretrained(checkpoints[name])
    given, read = extractor.classify(rows), extractor.classify(tmp_path / "pairs.csv")
    assert [record.triples for record in given] == [record.triples for record in read]
    assert [(r.id, r.meta, r.triples[0].head.id) for r in (*given, *read)] == [("k", {"page": "7"}, "Q1")] * 4


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_model_may_be_loaded_in_half_precision(checkpoints, name, dtype):
    half, full = (
        {found["label"]: found["score"] for found in pipeline("relation-classification", **options)(PAIRS[0])}
        for options in ({"model": checkpoints[name], "dtype": dtype}, {"model": checkpoints[name]})
    )
    assert half == pytest.approx(full, abs=0.05)


@pytest.mark.parametrize("task", ["triple-extraction", "relation-classification"])
def test_no_string_that_a_client_sends_is_opened_as_a_file(checkpoints, task, tmp_path):
    write_records(RECORDS[:1], path := str(tmp_path / "private.jsonl"))
    answer = pipeline(task, model=checkpoints["pcnn"], entities=PEOPLE + FIRMS)
    for inputs in ([[path]], [[[path]]], *([path, [path]] if task == "relation-classification" else [])):
        with pytest.raises(hfre.InputError, match=r"Give it as a string|names no pair"):
            answer(inputs)


def test_an_endless_generator_is_read_lazily(checkpoints):
    extract = pipeline("triple-extraction", model=checkpoints["pcnn"], entities=["Brio"], device=-1)
    assert list(islice(extract("No names here. " * 20 for _ in count()), 2)) == [[], []]


def test_a_saved_pipeline_loads_without_remote_code(checkpoints, tmp_path):
    model = hfre.models.load_model(checkpoints["fewshot"])
    extract = pipeline("triple-extraction", model=model, examples=corpus(1), threshold=0.0, top_k=1)
    extract.save_pretrained(tmp_path)
    again = pipeline("triple-extraction", model=tmp_path, trust_remote_code=False, threshold=0.0, top_k=1)
    assert again(TEXTS) == extract(TEXTS)


def test_mistakes_are_named(checkpoints, tiny_encoder):
    with pytest.raises(hfre.InputError, match="needs examples"):
        pipeline("triple-extraction", model=checkpoints["fewshot"])
    with pytest.raises(hfre.InputError, match="not an hfre model"):
        pipeline("triple-extraction", model=tiny_encoder)
    with pytest.raises(hfre.InputError, match="no option 'treshold'"):
        pipeline("triple-extraction", model=checkpoints["extractor"])("Text.", treshold=0.1)


def test_importing_hfre_registers_the_tasks_and_loads_no_slow_library():
    code = """
import sys, hfre
from transformers.pipelines import check_task
check_task("triple-extraction"), check_task("relation-classification")
hfre.Graph, hfre.Extractor, hfre.metrics
print(*{"datasets", "evaluate", "sklearn", "pandas", "matplotlib", "networkx", "numba"} & {*sys.modules} - {*sys.argv})
"""
    # transformers itself imports some of them, where they are installed.
    code = "import sys\nfrom transformers import AutoModel, PreTrainedModel\nsys.argv = [*sys.modules]" + code
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_pipeline_without_a_model_says_how_to_give_one():
    with pytest.raises(hfre.InputError, match="needs a model"):
        pipeline("triple-extraction")


def test_threads_may_share_a_pipeline_and_a_file_may_hold_the_pairs(checkpoints, tmp_path):
    classify = pipeline("relation-classification", model=checkpoints["bag"], precision="fp32")
    alone = list(map(classify, PAIRS))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(classify, PAIRS * 60)) == alone * 60
    write_records(RECORDS, tmp_path / "pairs.jsonl")
    assert list(classify(tmp_path / "pairs.jsonl")) == classify(PAIRS)
