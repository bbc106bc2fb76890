"""`align` against the size of the table (matching at most 2 times slower) and of the text (memory at most 1.2)."""

import logging
import random
import tempfile
import time
from pathlib import Path
from unittest import mock

from benchmarks.measure import data_folder, process, report, seconds
from hfre.data import read_records, write_table
from hfre.data.alignment.align import aligned_records
from hfre.data.alignment.knowledge import KnowledgeBase
from hfre.data.alignment.labelling import Labeller
from hfre.records import NA, Record, normalise


def padded(facts, words, size):
    """The facts, and more whose names are made of the text's own capitalised words, so that many begin to match."""
    rng = random.Random(0)
    names = [" ".join(rng.choices(words, k=rng.randint(2, 3))) for _ in range(size)]
    return facts + [(rng.choice(names), f"r{n % 50}", rng.choice(names)) for n in range(size - len(facts))]


def timings(facts, documents):
    started = time.perf_counter()
    labeller = Labeller(facts)
    setup = time.perf_counter() - started
    matching = seconds(lambda: [labeller.matcher.matches(document.text) for document in documents], 5)
    return setup, matching, seconds(lambda: labeller(documents), 5)


def wrong_negatives(records, facts):
    """With a fifth of the pairs left out of the table: how many NA labels are really facts."""
    pairs = list(dict.fromkeys((normalise(head), normalise(tail)) for head, _, tail in facts))
    hidden = set(random.Random(0).sample(pairs, len(pairs) // 5))
    table = [fact for fact in facts if (normalise(fact[0]), normalise(fact[2])) not in hidden]

    def percent_wrong():
        aligned = aligned_records([Record(record.text) for record in records], table, workers=1)
        denied = [(t.head.entity, t.tail.entity) for record in aligned for t in record.triples if t.relation == NA]
        return 100 * sum(pair in hidden for pair in denied) / len(denied)

    with mock.patch.object(KnowledgeBase, "is_unrelated", return_value=True):
        careless = percent_wrong()
    report("NA labels that are left-out facts", percent=percent_wrong(), percent_if_any_pair_may_be_NA=careless)


def main():
    logging.disable(logging.WARNING)
    records = list(read_records(data_folder() / "nyt24/dev_triples.json"))
    facts = list(dict.fromkeys((t.head.text, t.relation, t.tail.text) for record in records for t in record.triples))
    text = "\n".join(record.text for record in records) + "\n"
    documents = [Record("\n".join(r.text for r in records[at : at + 20])) for at in range(0, len(records), 20)]
    words = sorted({word for word in text.split() if word.istitle()})

    wrong_negatives(records, facts)
    small, large = (timings(padded(facts[:1000], words, size), documents) for size in (1000, 1_000_000))
    for name, (setup, matching, labelling) in [("a thousand", small), ("a million", large)]:
        report(
            f"{name} facts",
            setup_s=setup,
            matching_MB_per_s=len(text) / matching / 1e6,
            labelled_sentences_per_s=len(records) / labelling,
        )
    report("a million facts over a thousand", matching=large[1] / small[1], matching_and_labelling=large[2] / small[2])

    with tempfile.TemporaryDirectory() as folder:
        table, corpus, peaks = Path(folder, "facts.csv"), Path(folder, "corpus.txt"), {}
        write_table(table, ["head", "relation", "tail"], facts)
        for copies, workers in [(3, 1), (30, 1), (30, 2)]:
            corpus.write_text(text * copies, encoding="utf-8")
            taken, peaks[copies, workers] = process(
                "-m", "hfre", "align", corpus, "--facts", table, "--workers", workers
            )
            report(
                f"hfre align, {len(records) * copies:,} sentences, {workers} processes",
                seconds=taken,
                peak_MiB=peaks[copies, workers],
            )
        report("ten times the text", memory=peaks[30, 1] / peaks[3, 1])


if __name__ == "__main__":
    main()
