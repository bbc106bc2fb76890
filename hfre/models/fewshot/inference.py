"""Running a trained model: words in, scored candidates out."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hfre.models.fewshot.model import FewShotTripleModel
from hfre.models.fewshot.tensors import Candidates, Sentences, Support
from hfre.nn.cpu import LeanKernels, side_by_side
from hfre.nn.devices import Precision, autocast, pick_dtype, to_device
from hfre.nn.int8 import Int8Backbone
from hfre.processing.batching import length_batches, unbatched
from hfre.processing.words import Words
from hfre.records import Record, Span, Triple

Result = TypeVar("Result")

_MOST_ROWS = 512  # in a batch: however short a row is, the head matches its pairs with every example


class Found(NamedTuple):
    """A candidate triple in character offsets. `mpe` may find no span for a role."""

    score: float
    relation: int
    head: Span | None
    tail: Span | None

    @property
    def key(self) -> tuple[Span | None, int, Span | None]:
        return self.head, self.relation, self.tail


class Runner:
    """A model at one precision. Its weights are cast once here, where autocast would cast them for every batch."""

    def __init__(self, model: FewShotTripleModel, precision: Precision = "auto") -> None:
        self.precision, self.device = precision, model.device
        self.words = model.word_encoder
        self.model = _with_cast_backbone(model, pick_dtype(precision, self.device)).eval()
        self.budget = 32_768 if self.device.type == "cuda" else 1024
        self.map = partial(side_by_side, device=self.device)

    def crop(self, examples: Sequence[tuple[Record, Triple]]) -> tuple[list[Words], Tensor]:
        """The words that the model reads of each example, and the place of its pair among them [examples, 4]."""
        texts = list(dict.fromkeys(record.text for record, _ in examples))
        words = dict(zip(texts, self.words.split(texts), strict=True))
        window, limit = self.model.window, self.model.longest_input
        rows = [words[record.text].around(triple, window, limit) for record, triple in examples]
        return rows, torch.tensor([row.pair(triple) for row, (_, triple) in zip(rows, examples, strict=True)])

    def count_too_wide(self, pairs: Tensor) -> int:
        """How many entities of `pairs` [count, 4] have more words than any span that the model proposes."""
        config = self.model.config
        return int((pairs[:, 1::2] - pairs[:, 0::2] >= config.max_span_words).sum()) if config.method == "span" else 0

    def batches(self, rows: Sequence[Words]) -> list[np.ndarray]:
        return length_batches([words.piece_count + self.words.overhead for words in rows], self.budget, _MOST_ROWS)

    @torch.no_grad()
    def encode(self, rows: Sequence[Words]) -> Sentences:
        with LeanKernels():
            return self.model.encode(**to_device(self.words.collate(rows), self.device))

    def in_batches(
        self, rows: Sequence[Words], work: Callable[[np.ndarray, Sentences], Iterable[Result]]
    ) -> list[Result]:
        """A result for each row, in order. `work` makes those of a batch, from its row numbers and its encoding."""
        batches = self.batches(rows)
        done = self.map(lambda batch: list(work(batch, self.encode([rows[index] for index in batch]))), batches)
        return unbatched(batches, done)

    @torch.no_grad()
    def describe(self, sentences: Sentences, pairs: Tensor) -> Tensor:
        """Example vectors [batch, ..., size] for the `pairs` [batch, ..., 4] of each sentence."""
        with autocast(self.precision, self.device):
            vectors = self.model.head.describe(sentences, pairs.to(self.device).view(len(pairs), -1, 4))
        return vectors.view(*pairs.shape[:-1], -1)

    @torch.no_grad()
    def candidates(self, sentences: Sentences, support: Support, pairs: Tensor | None = None) -> Candidates:
        with autocast(self.precision, self.device):
            return self.model.head(sentences, support, pairs=None if pairs is None else pairs.to(self.device))

    def score(self, sentences: Sentences, support: Support, pairs: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Scores [batch, pairs, relations] of the given `pairs` [batch, pairs, 4] or the model's own, and those."""
        found = self.candidates(sentences, support, pairs)
        return self.model.head.probabilities(found.logits), found.pairs

    def best(self, scores: Tensor, pairs: Tensor, rows: Sequence[Words], floor: float, most: int) -> list[list[Found]]:
        """For each row, its `most` best candidates that score `floor` or more, best first."""
        relations = scores.shape[-1]
        scores, places = scores.flatten(1).topk(min(most, scores[0].numel()))
        row, rank = ((scores >= floor) & (scores > 0)).nonzero(as_tuple=True)
        place = places[row, rank]
        columns = row, scores[row, rank], place % relations, pairs[row, place // relations]
        found: list[list[Found]] = [[] for _ in rows]
        for index, score, relation, pair in zip(*(column.tolist() for column in columns), strict=True):
            words = rows[index]
            head = None if pair[0] < 0 else (words.starts[pair[0]], words.ends[pair[1]])
            tail = None if pair[2] < 0 else (words.starts[pair[2]], words.ends[pair[3]])
            found[index].append(Found(score, relation, head, tail))
        return found


def _with_cast_backbone(model: FewShotTripleModel, dtype: torch.dtype) -> FewShotTripleModel:
    """`model`, or a copy of it whose encoder is in `dtype`. The caller's model stays as it is."""
    if any(weight.element_size() != 4 for weight in model.head.parameters()):  # loaded with `dtype=`; heads need fp32
        model = copy.deepcopy(model).float()
    if isinstance(model.backbone, Int8Backbone) or model.backbone.dtype == dtype:
        return model
    encoder_weights = [*model.backbone.parameters(), *(model.shapes.parameters() if model.shapes else ())]
    shared: dict[int, object] = {
        id(w): nn.Parameter(w.detach().to(dtype), requires_grad=False) for w in encoder_weights
    }
    shared |= {id(part): part for part in (model.head, model.tokenizer, model.word_encoder, model.config)}
    return copy.deepcopy(model, shared)
