"""The `span` method: each relation's examples say which spans to look at, and a matcher scores each pair of them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hfre.models.fewshot.blend import Blend, nearest, rival_lead, stack_clues
from hfre.models.fewshot.config import FewShotTripleConfig
from hfre.models.fewshot.likeness import likeness_clues, views
from hfre.models.fewshot.pairs import PairEncoder, gaps
from hfre.models.fewshot.tensors import IMPOSSIBLE, Candidates, Sentences, Support, at_places, take

_BOUNDARIES = 4  # the start and end of the head, then of the tail
_FACETS = 4  # views of a pair, each matched on its own
_NONE = 20.0  # about where a pair's raw score starts, so that "none" begins level with it
_SLOTS = 32  # of a relation's examples, the most that are matched one by one


class SpanHead(nn.Module):
    """A candidate's logit is against "none", so relations do not compete.

    Parameters that start at zero and must go far are used times 4 or 8, so that a short schedule gets them there.
    """

    def __init__(self, config: FewShotTripleConfig, hidden: int) -> None:
        super().__init__()
        self.config, size = config, config.match_size
        self.boundaries = nn.Linear(hidden, _BOUNDARIES * size)
        self.edges = nn.Linear(hidden, size)
        self.width = nn.Embedding(config.max_span_words, 1)
        self.pair = PairEncoder(hidden, 2 * size)
        self.facets = nn.Linear(self.pair.width, _FACETS * size)
        self.related = nn.Linear(self.pair.width, 1)
        self.log_scales = nn.Embedding(_BOUNDARIES + _FACETS, 1)
        self.evidence, self.spread = nn.Linear(_FACETS + 2, 32), nn.Linear(_BOUNDARIES + _FACETS + 1, 32)
        self.verdict, self.blend = nn.Linear(32, 1), Blend()
        self.learnt_size = (_BOUNDARIES + _FACETS) * size

    def describe(self, sentences: Sentences, pairs: Tensor) -> Tensor:
        """Examples `pairs` [batch, pairs, 4] as [batch, pairs, size]: a unit vector per boundary, facet and view,
        then the order of head and tail."""
        boundaries = self._units(self.boundaries(sentences.at(pairs))).diagonal(dim1=2, dim2=3).mT
        facets = self._units(self.facets(self.pair(sentences, pairs)))
        units = [part.flatten(-2) for part in (boundaries, facets, views(sentences, pairs))]
        return torch.cat([*units, _order(pairs)], -1)

    def summarise(self, vectors: Tensor, mask: Tensor) -> Support:
        """From `vectors` [batch or 1, relations, examples, size] and their `mask`. Of many examples, the slots take an
        even spread from the most typical to the least."""
        support = Support.of(vectors, mask)._replace(examples=vectors[..., : self.learnt_size])
        if mask.shape[-1] <= _SLOTS:
            return support
        typical = torch.einsum("brkd,brd->brk", vectors, support.means).masked_fill(~mask, -torch.inf)
        ranks = torch.arange(_SLOTS, device=mask.device) * support.counts.long().clamp(min=_SLOTS) // _SLOTS
        chosen = typical.argsort(-1, descending=True).gather(-1, ranks)
        examples = support.examples.take_along_dim(chosen[..., None], 2)
        return support._replace(examples=examples, mask=mask.gather(-1, chosen))

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def forward(
        self, sentences: Sentences, support: Support, labels: Tensor | None = None, pairs: Tensor | None = None
    ) -> Candidates:
        """Score the given `pairs` [batch, pairs, 4], or else the most promising ones."""
        means = support.means[..., : self.learnt_size].unflatten(-1, (-1, self.config.match_size))
        prototypes = F.normalize(means, dim=-1) * (6 * (4 * self.log_scales.weight).exp())
        units = self._units(self.boundaries(sentences.words))
        edges = torch.einsum("blfd,brfd->blfr", units, prototypes[:, :, :_BOUNDARIES]).float()
        mentions = self._mentions(sentences)
        loss, span_loss = None, mentions.new_zeros(())
        if pairs is None:
            pairs, possible, span_loss = self._propose(edges, mentions, sentences.mask, support, labels)
        else:
            pairs, possible = pairs.clamp(min=0), (pairs >= 0).all(-1)
        alone = take(mentions.flatten(1)[..., None], pairs[..., 0::2] * mentions.shape[1] + pairs[..., 1::2])
        roles = (at_places(edges, pairs).unflatten(2, (2, 2)).sum(3) + alone).mT
        vectors = self.pair(sentences, pairs)
        facets = self._units(self.facets(vectors))
        matched = self._match(facets, roles, prototypes[:, :, _BOUNDARIES:], means, support)
        # Some pairs look related just for being like the training relations'. This term soaks that up, so that the
        # matched vectors need not.
        related = self.related(vectors).float()
        logits, clues = matched + related, None
        if not self.training:
            states = support.means[..., self.learnt_size : -1].unflatten(-1, (-1, sentences.words.shape[-1]))
            alike = likeness_clues(sentences, pairs, states, support.counts)
            if self.config.bounded_likeness:  # or a lone example's relation would claim every pair that is very like it
                alike["likeness"] = alike["likeness"].clamp(max=1)
            clues = stack_clues(
                matcher=matched,
                related=related,
                mentions=alone.sum(2),
                nearest=nearest(self._cosines(units, facets, pairs, support), support.mask),
                order=_order(pairs) * support.means[:, None, :, -1],
                gap=gaps(pairs).log()[..., None],
                rival=rival_lead(logits, pairs, possible),
                tightness=means[:, None, :, :_BOUNDARIES].square().sum(-1).mean(-1),
                fewness=1 / support.counts.mT.clamp(min=1),
                **alike,
            )
            logits = self.blend(clues)
        logits = logits.masked_fill(~possible[..., None] | (support.counts.mT == 0), IMPOSSIBLE)
        if labels is not None:
            gold = _is_gold(pairs, labels[..., 1:], labels[..., 0], logits.shape[-1]) & (logits > IMPOSSIBLE)
            against_none = F.binary_cross_entropy_with_logits(logits, gold.float(), reduction="sum") / len(logits)
            loss = _ranking_loss(logits, gold) + (against_none + span_loss) / 2
        return Candidates(logits, pairs.masked_fill(~possible[..., None], -1), loss, clues)

    def _units(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors.float().unflatten(-1, (-1, self.config.match_size)), dim=-1)

    def _mentions(self, sentences: Sentences) -> Tensor:
        """How much each run of words looks like an entity of any kind: [batch, first word, last word]."""
        starts, ends = self.edges(sentences.words).chunk(2, -1)
        words = torch.arange(starts.shape[1], device=starts.device)
        width = self.width((words - words[:, None]).clamp(0, self.config.max_span_words - 1))[..., 0]
        return (starts @ ends.mT).float() / starts.shape[-1] ** 0.5 + 8 * width

    def _propose(
        self, edges: Tensor, mentions: Tensor, mask: Tensor, support: Support, labels: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The best pairs of the best spans, whether each is possible, and the spans' loss. Gold ones are kept."""
        batch, length, _, relations = edges.shape
        widest = min(length, self.config.max_span_words)
        firsts = torch.arange(length, device=mask.device).repeat_interleave(widest)
        lasts = firsts + torch.arange(widest, device=mask.device).repeat(length)
        inside = lasts < mask.sum(1, keepdim=True)
        spans = torch.stack([firsts, lasts.clamp(max=length - 1)], -1)
        alone = mentions.flatten(1)[:, spans[:, 0] * length + spans[:, 1]].masked_fill(~inside, IMPOSSIBLE)
        starts = edges[:, :, 0::2].masked_fill(support.counts.mT[:, None] == 0, IMPOSSIBLE)
        ends = F.pad(edges[:, :, 1::2], (0, 0, 0, 0, 0, widest - 1)).unfold(1, widest, 1).movedim(-1, 2)
        roles = (starts[:, :, None] + ends).reshape(batch, -1, 2, relations)  # [batch, spans, role, relations]

        promise, loss = roles.detach().flatten(2).amax(-1) + alone.detach(), alone.new_zeros(())
        if labels is not None:
            everywhere = spans.expand(batch, -1, -1)
            golds = [_is_gold(everywhere, role, labels[..., 0], relations) for role in labels[..., 1:].chunk(2, -1)]
            golds = [gold & inside[..., None] & (support.counts.mT > 0) for gold in golds]
            for role, gold in zip(roles.unbind(2), golds, strict=True):
                loss = loss + _ranking_loss(role + alone[..., None], gold)
            promise = promise + 1e3 * (golds[0] | golds[1]).any(-1)
        kept = promise.topk(min(self.config.kept_spans, promise.shape[1])).indices
        spans, inside = spans[kept], inside.gather(1, kept)
        best = (take(roles.detach().flatten(2), kept) + alone.detach().gather(1, kept)[..., None]).unflatten(2, (2, -1))

        pairs = torch.cat(torch.broadcast_tensors(spans[:, :, None], spans[:, None]), -1).flatten(1, 2)
        apart = (pairs[..., 1] < pairs[..., 2]) | (pairs[..., 3] < pairs[..., 0])
        possible = apart & (inside[:, :, None] & inside[:, None]).flatten(1)
        promise = (best[:, :, None, 0] + best[:, None, :, 1]).amax(-1).flatten(1)
        if labels is not None:
            promise = promise + 1e3 * (pairs[:, :, None] == labels[:, None, :, 1:]).all(-1).any(-1)
        kept = promise.masked_fill(~possible, -torch.inf).topk(min(self.config.kept_pairs, promise.shape[1])).indices
        return take(pairs, kept), possible.gather(1, kept), loss

    def _match(self, facets: Tensor, roles: Tensor, prototypes: Tensor, means: Tensor, support: Support) -> Tensor:
        """Logits [batch, pairs, relations]: the summed evidence, corrected for the examples' count and spread."""
        facets = torch.einsum("bpfd,brfd->bprf", facets, prototypes).float()
        evidence = torch.cat([facets, roles], -1)
        spread = torch.cat([means.norm(dim=-1), 1 / support.counts.clamp(min=1)], -1)
        correction = self.verdict(F.gelu(self.evidence(evidence / 6) + self.spread(2 * spread - 1)[:, None]))
        return facets.sum(-1) + roles.sum(-1) / 2 + 4 * correction[..., 0].float() - _NONE

    def _cosines(self, units: Tensor, facets: Tensor, pairs: Tensor, support: Support) -> Tensor:
        """[batch, pairs, relations, slots]: the mean cosine of a pair's learnt vectors to each example's."""
        examples = support.examples.flatten(1, 2).unflatten(-1, (-1, self.config.match_size))
        by_word = torch.einsum("blfd,bkfd->blfk", units, examples[:, :, :_BOUNDARIES])
        total = at_places(by_word, pairs).float().sum(2)
        total += facets.flatten(2) @ examples[:, :, _BOUNDARIES:].flatten(2).mT
        return total.unflatten(-1, support.mask.shape[1:]) / (_BOUNDARIES + _FACETS)


def _order(pairs: Tensor) -> Tensor:
    """[batch, pairs, 1]: 1 where the head comes first, and -1 where the tail does."""
    return (pairs[..., 2:3] - pairs[..., :1]).sign().float()


def _is_gold(found: Tensor, gold: Tensor, relation: Tensor, relations: int) -> Tensor:
    """[batch, n, relations]: whether `found` [batch, n, k] is among `gold` [batch, triples, k] with that relation."""
    same = (found[:, :, None] == gold[:, None]).all(-1)
    named = relation[..., None] == torch.arange(relations, device=found.device)
    return same.float() @ named.float() > 0


def _ranking_loss(logits: Tensor, gold: Tensor) -> Tensor:
    """The mean cross-entropy of each gold entry against all the wrong entries of its row."""
    logits, gold = logits.flatten(1), gold.flatten(1)
    rivals = logits.masked_fill(gold, IMPOSSIBLE).logsumexp(1, keepdim=True)
    return (F.softplus(rivals - logits) * gold).sum() / gold.sum().clamp(min=1)
