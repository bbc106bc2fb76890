import random
import struct

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from hfre import InputError
from hfre.data.bags.table import Instance
from hfre.models import BagRelationModel
from hfre.processing.pair_tokens import PairTokens, join_passages, tokenize_pairs
from hfre.processing.vocabulary import build_vocabulary
from tests.bags.models import instance, tiny_bag_model


@pytest.fixture(scope="module")
def marked(tiny_encoder):
    collator = tiny_bag_model("transformer", "att", tiny_encoder, max_length=24).collator
    return lambda found: " ".join(collator.tokenizer.convert_ids_to_tokens(collator.tokenize([found]).ids.tolist()))


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (instance("Brio sued Ines.", "Ines", "Brio"), "<tail> brio </tail> sued <head> ines </head> ."),
        (Instance("Tarn Works Tarn", 0, 10, 11, 15), "<head> tarn works </head> <tail> tarn </tail>"),
        (instance("Halden Steel", "Halden Steel", "Steel"), "<head> halden <tail> steel </tail> </head>"),
        (instance("Halden Steel", "Halden", "Halden Steel"), "<tail> <head> halden </head> steel </tail>"),
        (instance("Brio", "Brio", "Brio"), "<head> <tail> brio </tail> </head>"),
        (instance("Kofi_Adu,Brio", "Kofi_Adu", "Brio"), "<head> kofi adu </head> , <tail> brio </tail>"),
    ],
)
def test_markers_follow_roles_and_nest(marked, found, expected):
    assert marked(found) == f"[CLS] {expected} [SEP]"


def test_a_marker_in_the_text_stays_text(marked):
    tokens = marked(instance("Ines <head> [SEP] Brio", "Ines", "Brio")).split()
    assert (tokens.count("<head>"), tokens.count("[SEP]")) == (1, 1)


def test_far_context_is_cut_before_the_middle(marked, caplog):
    near = marked(instance("x " * 290 + "Ines sued Brio" + " y" * 100, "Ines", "Brio"))
    assert near == "[CLS] " + "x " * 7 + "<head> ines </head> sued <tail> brio </tail>" + " y" * 8 + " [SEP]"
    far = marked(instance("x Ines " + "a " * 900 + "b " * 900 + "Brio y", "Ines", "Brio"))
    assert far == "[CLS] <head> ines </head> " + "a " * 8 + "b " * 8 + "<tail> brio </tail> [SEP]"
    assert "1 of 1 texts are longer than 24 tokens" in caplog.text


def byte_level_tokenizer():
    alphabet = {symbol: number for number, symbol in enumerate(pre_tokenizers.ByteLevel.alphabet())}
    backend = Tokenizer(models.BPE(alphabet, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return PreTrainedTokenizerFast(tokenizer_object=backend)


@pytest.mark.parametrize("kind", ["word", "piece", "byte"])
def test_odd_text_is_tokenised_as_the_tokenizer_does_it(kind, tiny_encoder):
    rng = random.Random(0)
    symbols = ["Ines", "sued", " ", " ", ",", "é", "東京", "\u200b", "\u00a0", "\n", "🙂", "_", "a1"]
    texts = ["".join(rng.choices(symbols, k=rng.randint(3, 40))) for _ in range(150)]
    tokenizer = {
        "word": lambda: build_vocabulary(texts)[0],
        "piece": lambda: AutoTokenizer.from_pretrained(tiny_encoder),
        "byte": byte_level_tokenizer,
    }[kind]()
    found = [
        Instance(text, *(at for _ in "ht" for at in sorted(rng.sample(range(len(text) + 1), 2)))) for text in texts
    ]
    whole, short = tokenize_pairs(tokenizer, found, 999), tokenize_pairs(tokenizer, found, 10)
    for row, (text, *borders) in enumerate(item[:5] for item in found):
        ids, places = [], {0: 0}
        for start, end in zip([0, *sorted(borders)], [*sorted(borders), len(text)], strict=True):
            spaced = "".join(f" {word}" for word in text[start:end].replace("_", " ").split())
            ids += tokenizer.encode(spaced, add_special_tokens=False)
            places[end] = len(ids)
        assert whole.take([row]).ids.tolist() == ids
        assert whole.spans[row].tolist() == [places[border] for border in borders]
    assert (short.lengths <= 10).all() and (short.spans <= short.lengths[:, None]).all()
    assert ((np.diff(short.spans) > 0) == (np.diff(whole.spans) > 0))[:, ::2].all()


def test_passages_hold_each_distinct_sentence_of_one_bag_in_a_canonical_order():
    rows = [[3, 3], [1, 1, 1], [3, 3], [2, 2], [0], [9]]
    tokens = PairTokens(np.concatenate(rows), np.array([len(row) for row in rows]), np.zeros((6, 4), int))
    passages, sizes = join_passages(tokens, np.array([4, 1, 1]), 5)
    assert passages.ids.tolist() == [1, 1, 1, 2, 2, 3, 3, 0, 9]
    assert (passages.lengths.tolist(), sizes.tolist()) == ([5, 2, 1, 1], [2, 1, 1])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", b"Ines 1 2\r\n. . . 0 0\n\nines 5 6\nbrio -3 4e0\n"),
        ("word2vec.txt", b"2 2\nines 1 2 \nbrio -3 4 \n"),
        ("word2vec.bin", b"2 2\nines " + struct.pack("<2f", 1, 2) + b"\nbrio " + struct.pack("<2f", -3, 4)),
    ],
)
def test_vectors_reach_the_model(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    model = BagRelationModel.from_encoder("pcnn", ["sued"], texts=["Ines sued"], vectors=tmp_path / name)
    assert model.get_input_embeddings().weight[model.tokenizer.encode("INES Brio")].tolist() == [[1, 2], [-3, 4]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"ines 1 2\nbrio 3\n", "entry 2"),
        ("a.txt", b"plain prose, not numbers\n", "no word vectors"),
        ("a.txt", b"ines 1 x\n", "entry 1"),
        ("a.bin", b"2 2\nines 1234", "ends in entry 1"),
        ("a.bin", b"ines 1 2\n", "word count"),
    ],
)
def test_damaged_vectors_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        build_vocabulary(["Ines"], tmp_path / name)


def test_a_pcnn_checkpoint_has_a_stock_tokenizer(tmp_path):
    tiny_bag_model("pcnn", "mil").save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize("Kofi_Adu sued Zed.") == [
        "kofi",
        "adu",
        "sued",
        "[UNK]",
        ".",
    ]
