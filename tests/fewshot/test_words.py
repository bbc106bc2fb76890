import random

import pytest
from transformers import AutoTokenizer

from hfre import InputError, Mention
from hfre.processing.words import WordEncoder
from tests.tiny import sentence

ODD = [
    *"ab Z9 .,-'\n\t",
    "é",
    "e\u0301",
    "\u200b",
    "\u00a0",
    "\u0000",
    "漢",
    "ก่",
    "🙂",
    "\ufeff",
    "ß",
    "İ",
    "x" * 70,
    "[SEP]",
]


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    return WordEncoder(AutoTokenizer.from_pretrained(tiny_encoder))


def test_spacing_and_the_last_full_stop_do_not_reach_the_encoder(encoder):
    rows = encoder.split(["Noor, of Brio, left.", "Noor , of Brio , left .", "Noor, of Brio, left"])
    first, *others = encoder.collate(rows)["input_ids"].tolist()
    assert others == [first, first]


@pytest.mark.parametrize("seed", range(5))
def test_odd_unicode_keeps_every_letter_in_a_word_with_a_piece(encoder, seed):
    rng = random.Random(seed)
    texts = ["a" + "".join(rng.choices(ODD, k=rng.randint(0, 30))) for _ in range(40)]
    rows = encoder.split(texts)
    batch = encoder.collate(rows)
    for row, (text, words) in enumerate(zip(texts, rows, strict=True)):
        kept = "".join(text[start:end] for start, end in zip(words.starts, words.ends, strict=True))
        assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))
        firsts = batch["input_ids"][row, batch["word_index"][row, : len(words)]]
        assert firsts.tolist() == [pieces[0] for pieces in words.pieces]
        assert (batch["input_ids"][row] == encoder.tokenizer.sep_token_id).sum() == 1
        for index in range(len(words)):
            assert words.span(words.mention(index, index)) == (index, index)


def test_windows_fit_and_hold_every_near_pair(encoder):
    (words,) = encoder.split(["Ines sued Brio qq " * 40])
    windows = list(words.windows(30))
    assert max(window.piece_count for window in windows) <= 30
    for first in range(len(words) - 8):
        assert any(window.holds(words.mention(first, first + 8)) for window in windows)


def test_a_capital_after_a_long_run_may_start_a_sentence(encoder):
    short, long = encoder.split(["they said " * count + "Ines sued Brio" for count in (5, 50)])
    assert not list(short.lost_sentences(64))
    assert [words.mention(0, len(words) - 1).text for words in long.lost_sentences(64)] == ["Ines sued Brio"]


def test_both_entities_survive_a_long_sentence(encoder):
    record = sentence("Ines", "sued", "Brio", "today " * 300)
    (words,), (triple,) = encoder.split([record.text + " today" * 100]), record.triples
    cropped = words.around(triple, 32, 100)
    assert cropped.piece_count == 32 and cropped.holds(triple.head) and cropped.holds(triple.tail)
    triple.head = Mention("today", 0, 5)
    with pytest.raises(InputError, match="word pieces apart"):
        words.around(triple, 32, 100)
