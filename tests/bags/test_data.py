from dataclasses import replace

import numpy as np
import pytest

from hfre import InputError, Mention, Record, Triple
from hfre.data.bags.ragged import ranges, runs
from hfre.data.bags.splits import BagSplits, read_bags
from hfre.data.bags.table import Bags
from tests.tiny import as_document, corpus, sentence


def labels_by_pair(bags):
    return {pair: bags[number]["labels"] for number, pair in enumerate(bags.pairs)}


def many_pairs(count=60, relations=("sued", "funds", "NA")):
    return [sentence(f"P{number}", relations[number % len(relations)], f"F{number}") for number in range(count)]


def test_a_bag_is_whole_directed_and_holds_every_label():
    records = [
        sentence("Ines", "funds", "Brio"),
        sentence("Brio", "sued", "Ines"),
        sentence("INES", "advises", "Brio", "Today "),
    ]
    bags = Bags.from_records(records)
    assert labels_by_pair(bags) == {("ines", "brio"): ["advises", "funds"], ("brio", "ines"): ["sued"]}
    assert [instance.text for instance in bags[0]["instances"]] == [records[0].text, records[2].text]


def test_repeats_conflicts_and_unlabelled_records_are_counted(caplog):
    first, again = sentence("Ines", "funds", "Brio"), sentence("Ines", "funds", "Brio")
    again.triples[0].relation = "NA"
    bags = Bags.from_records([first, again, Record("Nothing here.")])
    assert (bags.sizes.tolist(), bags[0]["labels"]) == ([1], ["funds"])
    for report in ("1 rows repeat", "1 pairs are labelled both", "1 records label no pair"):
        assert report in caplog.text


@pytest.mark.parametrize(("complete", "negatives"), [(False, 0), (True, 5)])
def test_only_a_complete_record_makes_negatives(complete, negatives):
    ravi, lumen, porto = Mention("Ravi", 0, 4), Mention("Lumen", 10, 15), Mention("Porto", 19, 24)
    record = Record("Ravi left Lumen in Porto", [Triple(ravi, "left", lumen)], entities=[porto], complete=complete)
    assert sorted(labels_by_pair(Bags.from_records([record])).values()) == [["NA"]] * negatives + [["left"]]


def test_links_lead_back_to_their_triples_after_selection():
    records = corpus()
    bags = Bags.from_records(records)
    assert len(bags.links) == len(records)
    chosen = bags.select(np.random.default_rng(0).permutation(len(bags))[:20])
    assert set(chosen.links[:, 2]) == set(range(len(chosen.instances)))
    for row, place, instance in chosen.links:
        triple = records[row].triples[place]
        assert chosen.instances[instance][:5] == (records[row].text, *triple.head.span, *triple.tail.span)
        assert triple.relation in chosen[chosen.bag_of[instance]]["labels"]


def test_development_pairs_come_from_training_and_test_pairs_leave_it(caplog):
    records = many_pairs()
    splits = BagSplits.read(records, test=[records[0], sentence("Yuki", "sued", "Osprey")])
    train, dev, test = (set(part.pairs) for part in (splits.train, splits.dev, splits.test))
    assert (len(train), len(dev), len(test)) == (53, 6, 2)
    assert not (train & dev or train & test or dev & test)
    assert splits.dev.labels.sum(0).tolist() == [2, 2, 2]
    assert splits.summary()["test_pairs_removed"] == 1
    assert "1 pairs (1 sentences) are also in the test data" in caplog.text


def test_the_cut_ignores_row_order_and_keeps_a_pair_with_its_reverse():
    records = many_pairs() + [sentence(f"F{number}", "NA", f"P{number}") for number in range(60)]
    dev = set(BagSplits.read(records).dev.pairs)
    assert dev and dev == set(BagSplits.read(records[::-1]).dev.pairs) == {pair[::-1] for pair in dev}


def test_a_given_development_set_shares_no_pair_either():
    records = many_pairs()
    splits = BagSplits.read(records, dev=records[:6], test=records[4:8])
    assert (len(splits.train), len(splits.dev)) == (52, 4)


def test_data_with_nothing_to_learn_is_refused():
    with pytest.raises(InputError, match="labels no pair"):
        read_bags([Record("Only text.")])
    with pytest.raises(InputError, match="other than NA"):
        BagSplits.read(many_pairs(relations=["NA"]))


@pytest.mark.parametrize("seed", range(5))
def test_runs_cover_every_row_within_both_limits(seed):
    sizes = np.random.default_rng(seed).integers(0, 14, 50)
    found = list(runs(sizes, 10, 3))
    starts, counts = np.array([(run.start, run.stop - run.start) for run in found]).T
    assert ranges(starts, counts).tolist() == list(range(50))
    assert all(len(sizes[run]) == 1 or (len(sizes[run]) <= 3 and sizes[run].sum() <= 10) for run in found)


def test_a_sentence_corrected_to_na_leaves_its_pair_s_training_bag():
    corrected, other = sentence("Ravi", "NA", "Brio"), sentence("Ines", "NA", "Brio")
    data = [corrected, other, sentence("Ravi", "sued", "Brio"), sentence("Ravi", "left", "Brio")]
    assert read_bags(data).sizes.tolist() == [3, 1]
    train = BagSplits.read(data).train
    assert [train[0]["labels"], train[1]["labels"]] == [["left", "sued"], ["NA"]] and train.sizes.tolist() == [2, 1]
    assert {row: train.instances[at].text for row, _, at in train.links} == {n: data[n].text for n in (1, 2, 3)}


@pytest.mark.parametrize(("train_id", "test_id", "removed"), [("p1", None, 1), (None, "p1", 1), ("p1", "p2", 0)])
def test_a_test_pair_is_known_by_its_names_where_one_side_has_no_ids(train_id, test_id, removed):
    train, test = sentence("Ravi", "sued", "Brio"), sentence("RAVI", "sued", "Brio")
    train.triples[0].head.id, test.triples[0].head.id = train_id, test_id
    splits = BagSplits.read([train, sentence("Ines", "sued", "Brio")], test=[test])
    assert splits.removed == {"test_pairs_removed": removed}


def test_a_labelled_document_gives_the_bags_of_its_sentences():
    records = [replace(sentence(f"Name{n}", "sued", f"Firm{n}"), complete=True) for n in range(80)]
    whole, apart = Bags.from_records([as_document(records)]), Bags.from_records(records)
    assert len(whole) == 160 and all(whole[whole.pairs.index(pair)] == apart[at] for at, pair in enumerate(apart.pairs))


def test_a_relation_with_one_pair_is_reported(caplog):
    BagSplits.read(
        [sentence("Ines", "sued", "Brio"), sentence("Noor", "sued", "Vela"), sentence("Ravi", "left", "Tarn")]
    )
    assert "misspelt? left." in caplog.text
