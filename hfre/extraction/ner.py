"""Finding names with a token-classification model from the Hub."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from transformers import AutoModelForTokenClassification

from hfre.errors import InputError
from hfre.nn.backbone import load_tokenizer, max_pieces
from hfre.nn.cpu import LeanKernels
from hfre.nn.devices import Precision, pick_dtype, to_device
from hfre.pretrained import NO_REMOTE_CODE, loading
from hfre.processing.batching import length_batches, unbatched
from hfre.processing.words import WordEncoder, Words
from hfre.records import Mention

DEFAULT_NER = "dslim/bert-base-NER"
WINDOW = 192  # pieces; such models learn from single sentences, and miss names in much longer text


class NameTagger:
    """Tags whole words by their first piece. It reads IO, BIO, BIOES and BILOU tags."""

    def __init__(self, name: str, device: torch.device, precision: Precision = "auto") -> None:
        with loading(name, "NER model") as name:
            model, report = AutoModelForTokenClassification.from_pretrained(
                name, dtype=pick_dtype(precision, device), output_loading_info=True, **NO_REMOTE_CODE
            )
        if report["missing_keys"]:
            raise InputError(f"{name} was not trained to tag names. Give a NER model, such as {DEFAULT_NER}.")
        self.model = model.to(device).eval()
        self.encoder = WordEncoder(load_tokenizer(name))

    def find(self, texts: Sequence[str]) -> list[list[Mention]]:
        """The typed names in each text."""
        sentences = self.encoder.split(texts)
        size = min(WINDOW, max_pieces(self.model.config) - self.encoder.overhead)
        windows = [(index, window) for index, words in enumerate(sentences) for window in words.windows(size)]
        tags: list[list[str]] = [[] for _ in sentences]
        for (index, window), own in zip(windows, self._tag([window for _, window in windows]), strict=True):
            first = bisect_left(sentences[index].starts, window.starts[0])
            skipped = (len(tags[index]) - first) // 2  # each of two windows keeps its half of their overlap
            tags[index][first + skipped :] = own[skipped:]
        return [list(tagged_names(words, own)) for words, own in zip(sentences, tags, strict=True)]

    def _tag(self, rows: list[Words]) -> list[list[str]]:
        lengths = [row.piece_count + self.encoder.overhead for row in rows]
        batches = length_batches(lengths, 2048 if self.model.device.type == "cpu" else 32768)
        return unbatched(batches, (self._tag_batch([rows[index] for index in batch]) for batch in batches))

    @torch.inference_mode()
    def _tag_batch(self, rows: list[Words]) -> list[list[str]]:
        batch, names = to_device(self.encoder.collate(rows), self.model.device), self.model.config.id2label
        with LeanKernels():
            logits = self.model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"]).logits
        best = logits.argmax(2).gather(1, batch["word_index"]).tolist()
        return [[names[tag] for tag in tags[: len(row)]] for row, tags in zip(rows, best, strict=True)]


@dataclass
class _Run:
    first: int
    last: int
    kind: str
    opening: str


def tagged_names(words: Words, tags: Sequence[str]) -> Iterator[Mention]:
    """The runs of words that `tags` mark as names. Punctuation may be inside a name, but opens none."""
    runs: list[_Run] = []
    for index, tag in enumerate(tags):
        if tag == "O":
            continue
        prefix, kind = (tag[0], tag[2:]) if tag[1:2] in ("-", "_") else ("I", tag)
        is_word, run = words.shapes[index] > 0, runs[-1] if runs and runs[-1].last == index - 1 else None
        # A tagger that opens names with B and then changes type is unsure of the type, not of the border.
        if run and (not is_word or (prefix not in "BSU" and (kind == run.kind or run.opening == "B"))):
            run.last = index
        elif is_word:
            runs.append(_Run(index, index, kind, prefix))
    for run in runs:
        while words.text[words.starts[run.last]] in ",;:-(":
            run.last -= 1
        yield replace(words.mention(run.first, run.last), type=run.kind)
