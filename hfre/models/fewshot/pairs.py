"""A vector for a pair of spans, from states that the encoder made without knowing the pair."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hfre.models.fewshot.tensors import IMPOSSIBLE, Sentences

_HEADS = 4
_REACH = 4  # places further than this from a span are alike
_PLACES = 2 * _REACH + 1
_DISTANCES = 8


def gaps(pairs: Tensor) -> Tensor:
    """[...]: the steps from one span to the other in `pairs` [..., 4], which is 1 for neighbours."""
    return torch.maximum(pairs[..., 2] - pairs[..., 1], pairs[..., 0] - pairs[..., 3]).clamp(min=1)


class PairEncoder(nn.Module):
    """Joins the two spans with the words that they attend to, which is where the relation is usually said."""

    def __init__(self, hidden: int, size: int) -> None:
        super().__init__()
        self.width = 2 * size
        self.head, self.tail = nn.Linear(2 * hidden, size), nn.Linear(2 * hidden, size)
        self.query = nn.Linear(2 * size, size // 2)
        self.key, self.value = nn.Linear(hidden, size // 2), nn.Linear(hidden, size)
        self.place = nn.Embedding(_PLACES**2, _HEADS)
        self.distance = nn.Embedding(2 * _DISTANCES, self.width)
        self.mix = nn.Linear(4 * size, self.width)

    def forward(self, sentences: Sentences, pairs: Tensor) -> Tensor:
        """`pairs` [batch, pairs, 4] give [batch, pairs, width]."""
        head = self.head(sentences.at(pairs[..., :2]).flatten(-2))
        tail = self.tail(sentences.at(pairs[..., 2:]).flatten(-2))
        context = self._context(sentences, pairs, self.query(torch.cat([head, tail], -1)))
        far = (1.5 * gaps(pairs).log2()).long().clamp(max=_DISTANCES - 1)
        distance = far + _DISTANCES * (pairs[..., 0] > pairs[..., 2])
        mixed = self.mix(torch.cat([head, tail, head * tail, context], -1))
        return F.gelu(mixed + self.distance(distance).to(mixed.dtype))

    def _context(self, sentences: Sentences, pairs: Tensor, query: Tensor) -> Tensor:
        """Attention over the words, biased by each word's place beside the head and beside the tail."""
        words = torch.arange(sentences.mask.shape[1], device=pairs.device)
        beside = (words - pairs[..., 0::2, None]).clamp(-_REACH, 0) + (words - pairs[..., 1::2, None]).clamp(0, _REACH)
        places = (beside[:, :, 0] + _REACH) * _PLACES + beside[:, :, 1] + _REACH
        bias = 8 * self.place(places).permute(0, 3, 1, 2)  # scaled up to learn within a short schedule
        bias = bias.masked_fill(~sentences.mask[:, None, None], IMPOSSIBLE)
        query, key, value = (
            states.unflatten(-1, (_HEADS, -1)).transpose(1, 2)
            for states in (query, self.key(sentences.words), self.value(sentences.words))
        )
        weights = (query @ key.mT / query.shape[-1] ** 0.5 + bias).softmax(-1)
        return (weights.to(value.dtype) @ value).transpose(1, 2).flatten(2)
