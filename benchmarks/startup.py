"""What `import hfre` costs beside transformers itself, and what a pipeline costs beside the Python API."""

import itertools
import subprocess
import sys
import tempfile

from transformers import pipeline

import hfre
from benchmarks.measure import data_folder, report, seconds
from hfre.models import FewShotTripleModel

# Both are timed in one process, so that a busy machine slows them alike.
_IMPORTS = """
from time import process_time as now
from transformers import AutoModel, PreTrainedModel
floor = now()
import hfre
print(floor, now())
"""


def imports():
    runs = [subprocess.check_output([sys.executable, "-c", _IMPORTS], text=True).split() for _ in range(3)]
    floor, total = sorted(((float(floor), float(total)) for floor, total in runs), key=lambda run: run[1] / run[0])[1]
    report("import hfre, against PreTrainedModel and AutoModel", seconds=total, times_as_long=total / floor)


def pipelines():
    records = list(hfre.data.read_records(data_folder() / "conll04" / "train_triples.json"))
    texts = [record.text for record in records[-300:]]
    ends = [(record.text, record.triples[0].head.text, record.triples[0].tail.text) for record in records[-300:]]
    pairs = [dict(zip(("text", "head", "tail"), pair, strict=True)) for pair in ends]
    model = FewShotTripleModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2")  # weights do not change speed
    with tempfile.TemporaryDirectory() as folder:
        extractor = hfre.Extractor.from_examples(records[:25], model=model)
        extractor.save_pretrained(folder)
        tasks = [
            ("triple-extraction", extractor.extract, texts),
            ("relation-classification", extractor.classify, pairs),
        ]
        for (task, direct, inputs), size in itertools.product(tasks, (1, 300)):
            piped, some = pipeline(task, model=folder), inputs[:size]
            times = [seconds(lambda run=run, some=some: run(some), 3 if size > 1 else 50) for run in (direct, piped)]
            report(f"{task}, {size} inputs", per_second=size / times[1], times_the_api_speed=times[0] / times[1])


if __name__ == "__main__":
    imports()
    pipelines()
