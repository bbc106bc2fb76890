"""The tokenizer of a word-level encoder, and its pre-trained vectors."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from hfre.errors import InputError
from hfre.files import PathLike, expanded
from hfre.processing.pair_tokens import split_words

log = logging.getLogger(__name__)

PAD, UNKNOWN = "[PAD]", "[UNK]"
MIN_COUNT = 2  # rarer words train the unknown word's vector
COMMON_VECTORS = 30_000  # vector files list common words first; these are kept even if training never shows them

_NORMALIZER = normalizers.Sequence([normalizers.BertNormalizer(lowercase=True), normalizers.Replace("_", " ")])
_SPLITTER = pre_tokenizers.BertPreTokenizer()


def build_vocabulary(
    texts: Iterable[str], vectors: PathLike | None = None
) -> tuple[PreTrainedTokenizerFast, dict[str, np.ndarray]]:
    """A stock word-level tokenizer for `texts`, and the vectors that the file has for its words."""
    counts = Counter[str]()
    for chunk, count in Counter(chain.from_iterable(map(split_words, set(texts)))).items():
        for word in _words(chunk):
            counts[word] += count
    found = {} if vectors is None else read_vectors(vectors, counts)
    words = {word for word, count in counts.items() if count >= MIN_COUNT} | found.keys()
    if vectors is not None:
        covered = sum(counts[word] for word in found) / max(1, counts.total())
        log.info("%s has vectors for %.0f%% of the running words.", vectors, 100 * covered)

    ordered = [PAD, UNKNOWN, *sorted(words, key=lambda word: (-counts[word], word))]
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(ordered)}, UNKNOWN))
    backend.normalizer, backend.pre_tokenizer = _NORMALIZER, _SPLITTER
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token=PAD, unk_token=UNKNOWN), found


def _words(text: str) -> list[str]:
    return [word for word, _ in _SPLITTER.pre_tokenize_str(_NORMALIZER.normalize_str(text))]


def read_vectors(path: PathLike, wanted: Counter[str]) -> dict[str, np.ndarray]:
    """The common and the `wanted` words of a GloVe or word2vec file: text, or binary if its name ends in .bin.

    Of two spellings that the tokenizer cannot tell apart, the earlier is kept.
    """
    path, vectors = expanded(path), dict[str, np.ndarray]()
    binary, width = path.suffix.lower() == ".bin", None
    for number, (spelling, values) in enumerate(_binary_entries(path) if binary else _text_entries(path)):
        words = _words(spelling.decode(errors="replace"))
        if len(words) != 1 or words[0] in vectors or (number >= COMMON_VECTORS and words[0] not in wanted):
            continue
        try:
            vector = np.frombuffer(values, "<f4") if binary else np.array(values.split(), np.float32)
        except ValueError:
            vector = np.zeros(0)
        width = width or len(vector)
        if not width or len(vector) != width or not np.isfinite(vector).all():
            raise InputError(
                f"{path}, entry {number + 1}: expected a word and {width or 'its'} numbers. "
                "Give a GloVe or word2vec text file, or a binary word2vec file whose name ends in .bin."
            )
        vectors[words[0]] = vector
    if not vectors:
        raise InputError(f"{path} holds no word vectors. Give a GloVe or word2vec file.")
    return vectors


_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
_ENTRY = re.compile(rb"(\S+(?: [^\s\d-]\S*| -(?= ))*)\s*(.*)", re.DOTALL)  # a few GloVe words hold spaces


def _text_entries(path: Path) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        for number, line in enumerate(file):
            if (entry := _ENTRY.search(line)) and not (number == 0 and _HEADER.fullmatch(line)):
                yield entry[1], entry[2]


def _binary_entries(path: Path) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        if not (header := _HEADER.fullmatch(file.readline(64))):
            raise InputError(f"{path} does not begin with a word count and a width, as a binary word2vec file does.")
        for number in range(int(header[1])):
            spelling = b"".join(iter(lambda: file.read(1).strip(b" "), b""))
            if len(values := file.read(4 * int(header[2]))) < 4 * int(header[2]):
                raise InputError(f"{path} ends in entry {number + 1} of {int(header[1])}. Download it again.")
            yield spelling.strip(), values
