"""Heads: how the rows of a bag become its scores and its loss.

Every head weights a bag's rows anew for each relation. The classifier is linear, so weighting the rows' logits equals
classifying their weighted vector, and a bag of any size can be encoded in chunks and pooled afterwards.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hfre.models.bag.config import BagRelationConfig
from hfre.nn.segments import Segments
from hfre.records import NA


class Reading(NamedTuple):
    """What a head makes of each row alone. All but `vectors` [rows, width] are [rows, relations], in fp32."""

    logits: Tensor
    keys: Tensor
    """The higher a row's key for a relation, the more it counts towards its bag's score for that relation."""
    vectors: Tensor


class Head(nn.Module):
    """`avg`, and the base of the others: with equal keys, every sentence counts the same."""

    def __init__(self, config: BagRelationConfig, width: int) -> None:
        super().__init__()
        self.na, self.sigmoid, self.dropout = config.label2id[NA], config.objective == "sigmoid", config.dropout
        self.classifier = nn.Linear(width, config.num_labels)

    def read(self, vectors: Tensor, attention_mask: Tensor) -> Reading:
        logits = self.classifier(self.drop(vectors)).float()
        return Reading(logits, self.keys(vectors, logits), vectors)

    def drop(self, vectors: Tensor) -> Tensor:
        """Dropout that draws one byte for each value, since a CPU's own takes as long as a PCNN's convolution."""
        if not (self.training and self.dropout):
            return vectors
        words = vectors.new_empty(vectors.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        dropped = min(round(256 * self.dropout), 255)
        kept = words.view(torch.uint8)[: vectors.numel()].view_as(vectors).ge_(dropped)
        return vectors * kept.to(vectors.dtype).mul_(256 / (256 - dropped))

    def keys(self, vectors: Tensor, logits: Tensor) -> Tensor:
        return torch.zeros_like(logits)

    def weights(self, keys: Tensor, bags: Segments) -> Tensor:
        return bags.softmax(keys)

    def log_scores(self, logits: Tensor, keys: Tensor, bags: Segments) -> Tensor:
        """[bags, relations]. Under the sigmoid objective, NA is the complement of the best relation."""
        if not self.sigmoid:
            return self.softmax_scores(logits, keys, bags)
        pooled = bags.sum(self.weights(keys, bags) * logits)
        is_na = torch.arange(pooled.shape[1], device=pooled.device) == self.na
        best = pooled.masked_fill(is_na, -torch.inf).amax(1, keepdim=True)
        return functional.logsigmoid(torch.where(is_na, -best, pooled))

    def softmax_scores(self, logits: Tensor, keys: Tensor, bags: Segments) -> Tensor:
        """Each relation weights the rows for itself, and keeps its own probability."""
        return bags.mix(logits, self.weights(keys, bags)).log_softmax(2).diagonal(dim1=1, dim2=2)

    def loss(self, reading: Reading, bags: Segments, labels: Tensor) -> Tensor:
        """The mean over bags of the loss summed over `labels` [bags, most labels], where padding is negative."""
        if self.sigmoid:
            pooled = bags.sum(self.weights(reading.keys, bags) * reading.logits)
            return self.binary_losses(pooled, labels).sum() / len(labels)
        keys = reading.keys.gather(1, bags.spread(labels.clamp(min=0)))
        logits = bags.mix(reading.logits, self.weights(keys, bags))
        return functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum") / len(labels)

    def binary_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The binary cross-entropy of each of `logits` [n, relations], and zero for NA."""
        numbers = torch.arange(logits.shape[1], device=logits.device)
        targets = (labels[:, :, None] == numbers).any(1).float()
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none") * (numbers != self.na)


class AtLeastOneHead(Head):
    """`mil`: for each relation only the most probable sentence counts, judged without dropout."""

    def keys(self, vectors: Tensor, logits: Tensor) -> Tensor:
        with torch.no_grad():
            clean = self.classifier(vectors).float() if self.training else logits
            return clean.detach() if self.sigmoid else clean.log_softmax(1)

    def weights(self, keys: Tensor, bags: Segments) -> Tensor:
        return bags.hardmax(keys)

    def softmax_scores(self, logits: Tensor, keys: Tensor, bags: Segments) -> Tensor:
        return bags.max(logits.log_softmax(1))


class AttentionHead(Head):
    """`att`: the relation's vector attends over the sentences, through a learned diagonal matrix."""

    def __init__(self, config: BagRelationConfig, width: int) -> None:
        super().__init__(config, width)
        self.diagonal = nn.Parameter(torch.empty(width))

    def keys(self, vectors: Tensor, logits: Tensor) -> Tensor:
        return functional.linear(vectors, self.classifier.weight * self.diagonal).float()


class PassageHead(Head):
    """`passage`: each relation's query attends over the tokens of all the bag's passages.

    A passage's key is the log of its total attention, so a softmax over keys completes one softmax over all tokens.
    """

    def __init__(self, config: BagRelationConfig, width: int) -> None:
        super().__init__(config, width)
        self.queries = nn.Linear(width, config.num_labels, bias=False)

    def read(self, vectors: Tensor, attention_mask: Tensor) -> Reading:
        """`vectors` is [passages, tokens, width]. The reading holds each passage's mean."""
        mask = attention_mask.bool()[..., None]
        attention = self.queries(vectors).float().masked_fill(~mask, -torch.inf)
        logits = (attention.softmax(1) * self.classifier(self.drop(vectors)).float()).sum(1)
        return Reading(logits, attention.logsumexp(1), (vectors * mask).sum(1) / mask.sum(1))
