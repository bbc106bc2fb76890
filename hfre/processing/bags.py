"""Bags as the tensors that `BagRelationModel.forward` takes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from hfre.data.bags.ragged import owners, ranges, runs, starts_of
from hfre.data.bags.table import Instance
from hfre.errors import InputError
from hfre.processing.batching import frame, length_batches, pad
from hfre.processing.pair_tokens import PairTokens, add_markers, join_passages, tokenize_pairs

if TYPE_CHECKING:
    from hfre.models.bag.config import BagRelationConfig

log = logging.getLogger(__name__)

MARKERS = ["<head>", "</head>", "<tail>", "</tail>"]
NO_LABEL = -100
SENTENCES_PER_CALL = 16384
STREAM_STEP = 512  # a convolution is compiled for each new length, so lengths are rounded up to a multiple of this

Tensors = dict[str, torch.Tensor]


@dataclass
class BagCollator:
    """`model.collator`. It is also the `data_collator` for `transformers.Trainer`, with a `Bags` as the dataset.

    The encoder reads rows. A row is a sentence or, for the passage head, several of one bag.
    """

    tokenizer: PreTrainedTokenizerBase
    config: "BagRelationConfig"

    def __call__(self, bags: Sequence[dict[str, Any]]) -> Tensors:
        """Each bag has `instances`, and may have `labels`, a list of relation names."""
        if "instances" not in bags[0]:
            raise InputError("The collator takes bags, not records. Group them as examples/train_with_trainer.py does.")
        tokens = self.tokenize([instance for bag in bags for instance in bag["instances"]])
        batch = self.batch(tokens, np.array([len(bag["instances"]) for bag in bags]))
        if "labels" in bags[0]:
            numbers = self.config.label2id
            if unknown := {name for bag in bags for name in bag["labels"]} - numbers.keys():
                raise InputError(f"The model lacks the relations {sorted(unknown)}. List them in `from_encoder`.")
            batch["labels"] = pad([[numbers[name] for name in bag["labels"]] for bag in bags], NO_LABEL)[0]
        return batch

    def tokenize(self, instances: Sequence[Instance]) -> PairTokens:
        """A row for each instance, of at most `max_length` tokens."""
        limit = self.config.max_length
        if self.config.is_transformer:
            markers = self.tokenizer.convert_tokens_to_ids(MARKERS)
            prefix, suffix = frame(self.tokenizer)
            limit -= len(prefix) + len(markers) + len(suffix)
        calls = range(0, len(instances), SENTENCES_PER_CALL)
        parts = [tokenize_pairs(self.tokenizer, instances[i : i + SENTENCES_PER_CALL], limit) for i in calls]
        tokens = PairTokens.join(parts)
        if tokens.shortened:
            message = "%d of %d texts are longer than %d tokens. They keep both entities, and lose far context."
            log.warning(message, tokens.shortened, len(instances), self.config.max_length)
        return add_markers(tokens, markers, prefix, suffix) if self.config.is_transformer else tokens

    def hide_words(self, tokens: PairTokens, share: float) -> None:
        """Replace a random `share` of the ordinary tokens, in place, so that no one word decides a label."""
        tokenizer, hidden = self.tokenizer, np.flatnonzero(np.random.random(len(tokens.ids)) < share)
        hidden = hidden[~np.isin(tokens.ids[hidden], self._special_ids)]
        tokens.ids[hidden] = tokenizer.mask_token_id or tokenizer.unk_token_id or 0

    @cached_property
    def _special_ids(self) -> list[int]:
        return [number for number, token in self.tokenizer.added_tokens_decoder.items() if token.special]

    def rows(self, tokens: PairTokens, sizes: np.ndarray, shuffle: bool = False) -> tuple[PairTokens, np.ndarray]:
        """The rows of bags with `sizes` sentences, and how many rows each bag has."""
        if self.config.head == "passage":
            return join_passages(tokens, sizes, self.config.passage_length, shuffle)
        return tokens, sizes

    def batch(self, tokens: PairTokens, sizes: np.ndarray, shuffle: bool = False) -> Tensors:
        rows, sizes = self.rows(tokens, sizes, shuffle)
        return self.tensors(rows) | {"bag_sizes": torch.from_numpy(sizes)}

    def chunks(self, rows: PairTokens, budget: int) -> list[np.ndarray]:
        """The rows in groups of about `budget` tokens, padding included."""
        if self.config.is_convolutional:
            return [np.arange(run.start, run.stop) for run in runs(rows.lengths + self._gap, budget)]
        return length_batches(rows.lengths, budget)

    def tensors(self, rows: PairTokens) -> Tensors:
        """The encoder's inputs: one stream of tokens for a convolution, and padded rows for the others."""
        if self.config.is_convolutional:
            widths = rows.lengths + self._gap
            widths[-1] += -widths.sum() % STREAM_STEP
        else:
            widths = np.full(len(rows.lengths), max(1, rows.lengths.max()))
        offsets = ranges(np.zeros_like(widths), widths).astype(np.int32)
        mask = offsets < np.repeat(rows.lengths, widths)
        ids = np.full(len(mask), self.tokenizer.pad_token_id or 0)
        ids[mask] = rows.ids
        arrays = {"input_ids": ids, "attention_mask": mask}
        if not self.config.is_transformer:
            arrays |= self._positions(rows.spans, offsets, widths)
        if not self.config.is_convolutional:
            arrays = {name: array.reshape(len(widths), -1, *array.shape[1:]) for name, array in arrays.items()}
        return {name: torch.from_numpy(array) for name, array in (arrays | {"spans": rows.spans}).items()}

    @property
    def _gap(self) -> int:
        """Padding after each row of a stream, so that no filter sees two sentences."""
        return max(self.config.filter_widths) // 2

    def _positions(self, spans: np.ndarray, offsets: np.ndarray, widths: np.ndarray) -> dict[str, np.ndarray]:
        """Each token's signed distance from the head and from the tail, and the piece that it is pooled in."""
        past = offsets - np.repeat(spans.T.astype(np.int32), widths, axis=1)
        distances = np.minimum(past[0::2], 0) + np.maximum(past[1::2] + 1, 0)
        arrays = {"distances": np.stack(distances, axis=1)}
        if self.config.encoder == "pcnn":
            arrays["piece_ids"] = 3 * owners(widths) + (past[1] >= 0) + (past[3] >= 0)
        elif self.config.encoder == "cnn":
            arrays["piece_ids"] = owners(widths)
        return arrays


def label_ids(labels: np.ndarray) -> torch.Tensor:
    """Boolean labels [bags, relations] as relation numbers [bags, most labels], padded with `NO_LABEL`."""
    bags, relations = labels.nonzero()
    counts = labels.sum(1)
    ids = np.full((len(labels), counts.max()), NO_LABEL)
    ids[bags, np.arange(len(bags)) - starts_of(counts)[bags]] = relations
    return torch.from_numpy(ids)
