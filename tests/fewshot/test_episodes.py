import json
import random
from dataclasses import replace

import pytest

import hfre
from hfre.data import FewShotEpisodeBuilder, write_records
from hfre.data.episodes import augment
from hfre.data.episodes.pool import Pool
from hfre.data.episodes.splits import divide
from hfre.training.fewshot.sampler import EpisodeSampler
from tests.fewshot.models import tiny_fewshot
from tests.tiny import VERBS, as_document, corpus


@pytest.fixture
def shared_texts():
    """Half of the `sued` sentences are listed under `left` as well."""
    copies = corpus(12, ["sued"])[:6]
    for record in copies:
        record.triples[0].relation = "left"
    return Pool(corpus(12, ["sued", "left", "funds", "bought"]) + copies)


def test_episodes_are_seeded_and_never_repeat_a_text(shared_texts):
    episodes = list(shared_texts.episodes(200, ways=3, shots=3, unrelated=2, seed=1))
    assert episodes == list(shared_texts.episodes(200, 3, 3, unrelated=2, seed=1))
    assert episodes != list(shared_texts.episodes(200, 3, 3, unrelated=2, seed=2))
    for episode in episodes:
        examples = [shared_texts.examples[at] for rows in (*episode.support, episode.queries) for at in rows]
        assert len({record.text for record, _ in examples}) == 14
        relations = [triple.relation for _, triple in examples]
        assert relations[:12] == [name for name in episode.relations for _ in range(3)] + episode.relations
        assert not set(relations[12:]) & set(episode.relations)


def test_too_few_examples_name_the_file_the_relation_and_the_remedy(tmp_path):
    write_records(corpus(8, ["sued"]) + corpus(2, ["left"]), tmp_path / "few.jsonl")
    with pytest.raises(hfre.InputError, match=r"few.jsonl: 'left' has 2 .* Lower --shots"):
        next(Pool.read(tmp_path / "few.jsonl").episodes(1, ways=2, shots=5))


def test_a_training_query_never_sees_itself_and_cannot_count_its_way_to_the_answer(shared_texts, tiny_encoder):
    sampler = EpisodeSampler(shared_texts, tiny_fewshot("span", tiny_encoder), ways=4, shots=4, augment=False)
    for batch in map(sampler, range(10)):
        same_text = (batch["input_ids"][batch["support_rows"]] == batch["input_ids"][:, None, None]).all(-1)
        assert not (same_text & batch["support_mask"]).any()
        assert (batch["support_mask"].sum(-1) == 4).all()


def test_a_disguise_reverses_whole_relations_and_masks_only_words(tiny_encoder):
    model, directions = tiny_fewshot("span", tiny_encoder), set()
    plain, disguised = (EpisodeSampler(Pool(corpus()), model, 6, 3, True, disguise) for disguise in (False, True))
    for before, after in zip(map(plain, range(5)), map(disguised, range(5)), strict=True):
        changed = before["input_ids"] != after["input_ids"]
        assert set(after["input_ids"][changed].tolist()) == {model.tokenizer.mask_token_id}
        assert not set(before["input_ids"][changed].tolist()) & set(model.tokenizer.all_special_ids)
        assert after["example_pairs"].equal(after["labels"][:, 0, 1:].clamp(min=0))
        for relation in range(-1, 6):
            old, new = (batch["labels"][before["labels"][..., 0] == relation] for batch in (before, after))
            assert new.equal(old) or new.equal(old[:, [0, 3, 4, 1, 2]])
            directions.add(new.equal(old))
    assert directions == {True, False}


def test_variations_keep_every_mention_on_its_text():
    rng, records = random.Random(0), corpus(5)
    for record in records:
        varied = augment.rename(record, "head", "Dara O'Neil")
        varied = augment.enlist(varied, "tail", ["Arc", "Big Oak"])
        varied = augment.join(varied, rng.choice(records), rng)
        assert all(varied.text[m.start : m.end] == m.text for m in varied.mentions)
        assert [(t.head.text, t.tail.text) for t in varied.triples[:3]] == [
            ("Dara O'Neil", name) for name in (record.triples[0].tail.text, "Arc", "Big Oak")
        ]
        assert len(varied.triples) == 4


def test_the_builder_stores_row_numbers_follows_splits_and_sees_an_edit(tmp_path):
    names, data, splits = list(VERBS), tmp_path / "data.jsonl", tmp_path / "splits.json"
    splits.write_text(json.dumps({"mine": {"train": names[:4], "dev": names[4:6], "test": names[6:]}}))
    for size in (4, 9):
        write_records(corpus(size), data, overwrite=True)
        builder = FewShotEpisodeBuilder(data, ways=2, shots=2, episodes=6, splits=f"{splits}:mine", cache_dir=tmp_path)
        builder.download_and_prepare()
        episodes, sentences = builder.as_dataset("test"), builder.sentences()
        relation = [row["triples"][0]["relation"] for row in sentences]
        assert len(sentences) == 8 * size and episodes.to_list() == list(builder.as_streaming_dataset("test"))
        for episode in episodes:
            assert sorted(episode["relations"]) == sorted(names[6:])
            assert [relation[rows[0]] for rows in episode["support"]] == episode["relations"]
            assert [relation[row] for row in episode["query"]] == [episode["relations"][n] for n in episode["labels"]]


def test_test_pairs_leave_the_development_data_that_is_cut_from_training():
    data = corpus(24)
    pool, dev, test = divide(data, test=data[::6])
    assert not {record.text for record in test.records} & {record.text for record in pool.records + dev.records}


def test_development_examples_leave_the_training_data():
    data = corpus(24)
    shouted = [replace(r, triples=[replace(t, relation=t.relation.upper()) for t in r.triples]) for r in data[::4]]
    pool, dev, _ = divide(data, shouted)
    assert {record.text for record in pool.records} == {r.text for r in data} - {r.text for r in dev.records}
    with pytest.raises(hfre.InputError, match="Leave out --dev"):
        divide(data, data)


def test_a_labelled_document_gives_the_examples_of_its_sentences():
    assert Pool.read([as_document(corpus())]).records == [replace(record, complete=True) for record in corpus()]
