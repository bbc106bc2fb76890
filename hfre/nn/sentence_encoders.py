"""Encoders that turn a sentence with a head and a tail into one vector. Each states that vector's `width`."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hfre.nn.backbone import read_states
from hfre.nn.convolution import pooled_convolution


class WordInputs(nn.Module):
    """A word's vector, joined with a vector for its clipped distance to each entity. Padding is zero."""

    def __init__(self, vocab_size: int, word_size: int, position_size: int, max_distance: int) -> None:
        super().__init__()
        self.max_distance, self.width = max_distance, word_size + 2 * position_size
        self.words = nn.Embedding(vocab_size, word_size)
        self.head_distances = nn.Embedding(2 * max_distance + 1, position_size)
        self.tail_distances = nn.Embedding(2 * max_distance + 1, position_size)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, distances: Tensor) -> Tensor:
        """Ids and mask [...], and distances [..., 2], to vectors [..., width]."""
        to_head, to_tail = (distances.clamp(-self.max_distance, self.max_distance).long() + self.max_distance).unbind(
            -1
        )
        lookups = [(self.words, input_ids), (self.head_distances, to_head), (self.tail_distances, to_tail)]
        # On a CPU, the gradient of `index_select` takes under half the time of `embedding`'s.
        vectors = torch.cat([table.weight.index_select(0, ids.flatten()) for table, ids in lookups], 1)
        return vectors.unflatten(0, input_ids.shape) * attention_mask[..., None].to(vectors.dtype)


class ConvolutionalEncoder(nn.Module):
    """A CNN with one piece for each sentence, or a PCNN with three. All sentences pass through as one stream."""

    def __init__(self, inputs: WordInputs, filters: int, filter_widths: Sequence[int], pieces: int) -> None:
        super().__init__()
        self.inputs, self.pieces, self.width = inputs, pieces, pieces * filters * len(filter_widths)
        self.convolutions = nn.ModuleList(nn.Conv1d(inputs.width, filters, width) for width in filter_widths)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, spans: Tensor, distances: Tensor, piece_ids: Tensor
    ) -> Tensor:
        """Ids, mask and piece ids [tokens], distances [tokens, 2] and spans [sentences, 4] to [sentences, width]."""
        vectors, count = self.inputs(input_ids, attention_mask, distances), len(spans) * self.pieces
        piece_ids = piece_ids.where(attention_mask.bool(), count)  # padding goes to a piece that is thrown away
        layers = cast(Sequence[nn.Conv1d], self.convolutions)
        pooled = [pooled_convolution(vectors, layer, piece_ids, count + 1)[:count] for layer in layers]
        return torch.cat(pooled, 1).tanh().view(len(spans), self.width)


class RecurrentEncoder(nn.Module):
    """A GRU that reads one way or both, and the maximum of each state over the sentence."""

    def __init__(self, inputs: WordInputs, hidden_size: int, directions: int) -> None:
        super().__init__()
        self.inputs, self.width = inputs, directions * hidden_size
        self.readers = nn.ModuleList(nn.GRU(inputs.width, hidden_size, batch_first=True) for _ in range(directions))

    def forward(self, input_ids: Tensor, attention_mask: Tensor, spans: Tensor, distances: Tensor) -> Tensor:
        """Ids and mask [sentences, tokens], and distances [sentences, tokens, 2], to [sentences, width]."""
        vectors, padding = self.inputs(input_ids, attention_mask, distances), ~attention_mask.bool()
        # Each row is reversed within its own length. Packing would need the lengths on the host.
        backwards = (attention_mask.sum(1, keepdim=True) - attention_mask.cumsum(1))[..., None].expand_as(vectors)
        orders = (vectors, vectors.gather(1, backwards))
        states = torch.cat([reader(order)[0] for reader, order in zip(self.readers, orders, strict=False)], 2)
        return states.masked_fill(padding[..., None], -1).max(1).values  # no state of a GRU is below -1


class MarkerEncoder(nn.Module):
    """A transformer that reads marker tokens round both entities."""

    def __init__(self, backbone: PreTrainedModel, pooled: bool = True) -> None:
        super().__init__()
        self.backbone, self.pooled = backbone, pooled
        self.width = backbone.config.hidden_size * (2 if pooled else 1)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, spans: Tensor) -> Tensor:
        """The two opening markers' states, joined [rows, width]; or, unless `pooled`, all [rows, tokens, width]."""
        states = read_states(self.backbone, 0, input_ids=input_ids, attention_mask=attention_mask)
        return states.take_along_dim(spans[:, 0::2, None], 1).flatten(1) if self.pooled else states
