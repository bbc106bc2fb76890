"""The `mpe` method of Yu et al. (2020): tag one head and one tail, then name their relation by its prototype."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hfre.models.fewshot.config import FewShotTripleConfig
from hfre.models.fewshot.tensors import IMPOSSIBLE, Candidates, Sentences, Support
from hfre.nn.crf import SpanCRF


class MpeHead(nn.Module):
    """Runs in fp32, since squared distances and the CRF lose too much in half precision."""

    def __init__(self, config: FewShotTripleConfig, hidden: int) -> None:
        super().__init__()
        self.config = config
        self.tagger = nn.Linear(hidden, 5)
        self.crf = SpanCRF(roles=2) if config.crf else None
        self.translate = None if config.translation == "none" else nn.Linear(hidden, hidden, bias=False)

    def describe(self, sentences: Sentences, pairs: Tensor) -> Tensor:
        """[batch, pairs, 3 * hidden]: the sentence, the head and the tail. The sentence fills a missing role."""
        firsts = pairs[..., 0::2]
        summary = sentences.summary[:, None, None].expand(*firsts.shape[:2], 1, -1)
        entities = torch.where(firsts[..., None] < 0, summary, sentences.at(firsts.clamp(min=0)))
        return torch.cat([summary, entities], 2).flatten(2).float()

    def summarise(self, vectors: Tensor, mask: Tensor) -> Support:
        """Every example is kept, since each query attends over them."""
        return Support.of(vectors, mask)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def forward(
        self, sentences: Sentences, support: Support, labels: Tensor | None = None, pairs: Tensor | None = None
    ) -> Candidates:
        """Score the given `pairs` [batch, pairs, 4], or else the tagged one. Only a row's first label is learnt."""
        with torch.autocast(sentences.words.device.type, enabled=False):
            emissions = self.tagger(sentences.words.float())
            if pairs is None:
                tags = emissions.argmax(-1) * sentences.mask
                if self.crf:  # on new relations, the freely best path mostly lacks a role
                    tags = self.crf.decode(emissions, sentences.mask, once_each=not self.training)
                pairs = tagged_pair(tags, emissions.detach().log_softmax(-1))[:, None]
            logits = self._relation_logits(self.describe(sentences, pairs), support)
            loss = None if labels is None else self._loss(sentences, support, emissions, logits[:, 0], labels[:, 0])
        return Candidates(logits, pairs, loss)

    def _prototypes(self, queries: Tensor, support: Support) -> tuple[Tensor, Tensor, Tensor]:
        """The mean sentence and the attended head and tail, each [batch, queries, relations, hidden]."""
        absent = ~support.mask[:, None] * IMPOSSIBLE
        parts = []
        for part, (query, examples) in enumerate(zip(queries.chunk(3, -1), support.examples.chunk(3, -1), strict=True)):
            logits = torch.einsum("bqd,brkd->bqrk", query, examples) / query.shape[-1] ** 0.5
            logits = logits if part > 0 and self.config.attention else torch.zeros_like(logits)
            parts.append(torch.einsum("bqrk,brkd->bqrd", (logits + absent).softmax(-1), examples))
        return parts[0], parts[1], parts[2]

    def _relation(self, summary: Tensor, head: Tensor, tail: Tensor) -> Tensor:
        """The hybrid vector: the sentence, joined with the translation from head to tail."""
        if self.translate is None:
            return summary
        step = tail - head
        return torch.cat([summary, self.translate(step if self.config.translation == "signed" else step.abs())], -1)

    def _relation_logits(self, queries: Tensor, support: Support) -> Tensor:
        prototypes = self._relation(*self._prototypes(queries, support))
        return _nearness(self._relation(*queries.chunk(3, -1)), prototypes, support)

    def _loss(self, sentences: Sentences, support: Support, emissions: Tensor, logits: Tensor, label: Tensor) -> Tensor:
        config, relation, mask = self.config, label[:, 0], sentences.mask
        tags = pair_tags(label[:, 1:], mask.shape[1])
        if self.crf:
            tagging = -self.crf(emissions, tags, mask).mean()
        else:
            tagging = (F.cross_entropy(emissions.mT, tags, reduction="none") * mask).sum(1).mean()
        gold = self.describe(sentences, label[:, None, 1:])
        entities = zip(gold.chunk(3, -1)[1:], self._prototypes(gold, support)[1:], strict=True)
        entity = sum(_cross_entropy(_nearness(*both, support)[:, 0], relation) for both in entities) / 2
        intra, inter = self._regularisers(support)
        return (
            tagging
            + config.entity_weight * entity
            + config.relation_weight * _cross_entropy(logits, relation)
            + config.intra_weight * intra
            + config.inter_weight * inter
        )

    def _regularisers(self, support: Support) -> tuple[Tensor, Tensor]:
        """The examples' squared distance to their mean, per dimension; and the mean cosine between those means."""
        used = support.mask.any(0)[..., None]
        examples = self._relation(*support.examples[0].chunk(3, -1))
        means = (examples * used).sum(1) / used.sum(1).clamp(min=1)
        intra = ((examples - means[:, None]).square() * used).mean(-1).sum() / used.sum()
        units = F.normalize(means, dim=-1)
        return intra, (units @ units.T).triu(1).sum() / max(1, len(units) * (len(units) - 1) // 2)


def _nearness(queries: Tensor, prototypes: Tensor, support: Support) -> Tensor:
    """Minus the squared distance [batch, queries, relations], scaled to suit a softmax at any width."""
    distance = (queries[:, :, None] - prototypes).square().sum(-1) / queries.shape[-1] ** 0.5
    return (-distance).masked_fill(support.counts.mT == 0, IMPOSSIBLE)


def _cross_entropy(logits: Tensor, relation: Tensor) -> Tensor:
    """The mean over the rows that have a relation."""
    return F.cross_entropy(logits, relation, ignore_index=-1, reduction="sum") / (relation >= 0).sum().clamp(min=1)


def pair_tags(pairs: Tensor, length: int) -> Tensor:
    """Tags [batch, length] for `pairs` [batch, 4]. Where the roles overlap, the tail wins and the path stays legal."""
    words = torch.arange(length, device=pairs.device)
    in_head = (words >= pairs[:, :1]) & (words <= pairs[:, 1:2])
    in_tail = (words >= pairs[:, 2:3]) & (words <= pairs[:, 3:])
    role = torch.where(in_tail, 2, in_head.long())
    return (2 * role - (role != F.pad(role, (1, -1))).long()).clamp(min=0)


def tagged_pair(tags: Tensor, log_probabilities: Tensor) -> Tensor:
    """The pair [batch, 4] in `tags` [batch, words]: of each role, the span whose start is likeliest, or -1."""
    words = torch.arange(tags.shape[1], device=tags.device)
    spans = []
    for begin in (1, 3):
        first = log_probabilities[..., begin].masked_fill(tags != begin, -torch.inf).argmax(1, keepdim=True)
        beyond = (words > first) & (tags != begin + 1)
        last = torch.where(beyond, words, len(words)).amin(1, keepdim=True) - 1
        spans.append(torch.cat([first, last], 1).masked_fill(~(tags == begin).any(1, keepdim=True), -1))
    return torch.cat(spans, 1)
