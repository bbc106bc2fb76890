"""The `span` method: each relation's examples say which spans to look at, and a matcher scores each pair of them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hfre.models.fewshot.config import FewShotTripleConfig
from hfre.models.fewshot.pairs import PairEncoder
from hfre.models.fewshot.tensors import IMPOSSIBLE, Candidates, Sentences, Support, take

_BOUNDARIES = 4  # the start and end of the head, then of the tail
_FACETS = 4  # views of a pair, each matched on its own
_NONE = 20.0  # about where a pair's raw score starts, so that "none" begins level with it
_LEARNT_WEIGHT, _STATE_WEIGHT = 0.6, 7.0  # chosen on relations that training never saw
_USUAL_COSINE, _USUAL_PAIRS = 0.25, 4


class SpanHead(nn.Module):
    """A candidate's logit is against "none", so it does not depend on which other relations there are.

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
        self.verdict = nn.Linear(32, 1)

    def describe(self, sentences: Sentences, pairs: Tensor) -> Tensor:
        """Examples `pairs` [batch, pairs, 4] as [batch, pairs, size]: a unit vector per boundary, facet and state."""
        boundaries = self._units(self.boundaries(sentences.at(pairs))).diagonal(dim1=2, dim2=3).mT
        facets = self._units(self.facets(self.pair(sentences, pairs)))
        return torch.cat([part.flatten(-2) for part in (boundaries, facets, _states(sentences, pairs))], -1)

    def summarise(self, vectors: Tensor, mask: Tensor) -> Support:
        """Each relation's mean, from `vectors` [batch or 1, relations, examples, size] and their `mask`."""
        counts = mask.sum(-1, keepdim=True).float()
        with torch.autocast(vectors.device.type, enabled=False):
            return Support(torch.einsum("brk,brkd->brd", mask / counts.clamp(min=1), vectors)[:, :, None], counts)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def forward(
        self, sentences: Sentences, support: Support, labels: Tensor | None = None, pairs: Tensor | None = None
    ) -> Candidates:
        """Score the given `pairs` [batch, pairs, 4], or else the most promising ones."""
        learnt = (_BOUNDARIES + _FACETS) * self.config.match_size
        means, states = support.vectors[:, :, 0].tensor_split([learnt], -1)
        means = means.unflatten(-1, (-1, self.config.match_size))
        prototypes = F.normalize(means, dim=-1) * (6 * (4 * self.log_scales.weight).exp())
        units = self._units(self.boundaries(sentences.words))
        edges = torch.einsum("blfd,brfd->blfr", units, prototypes[:, :, :_BOUNDARIES]).float()
        mentions = self._mentions(sentences)
        loss, span_loss = None, mentions.new_zeros(())
        if pairs is None:
            pairs, possible, span_loss = self._propose(edges, mentions, sentences.mask, support, labels)
        else:
            pairs, possible = pairs.clamp(min=0), (pairs >= 0).all(-1)
        roles = _role_logits(edges, mentions, pairs)
        vectors = self.pair(sentences, pairs)
        logits = self._match(vectors, roles, prototypes[:, :, _BOUNDARIES:], means, support)
        if self.training:
            # Some pairs look related just for being like the training relations'. This term soaks that up, so that
            # the matched vectors need not.
            logits = logits + self.related(vectors).float()
        else:
            # The learnt vectors drop what no training relation needed. The encoder's states still hold it.
            likeness = _state_likeness(_states(sentences, pairs), states, support.counts)
            logits = _LEARNT_WEIGHT * logits + _STATE_WEIGHT * likeness - self.config.none_level
        logits = logits.masked_fill(~possible[..., None] | (support.counts.mT == 0), IMPOSSIBLE)
        if labels is not None:
            gold = _is_gold(pairs, labels[..., 1:], labels[..., 0], logits.shape[-1]) & (logits > IMPOSSIBLE)
            against_none = F.binary_cross_entropy_with_logits(logits, gold.float(), reduction="sum") / len(logits)
            loss = _ranking_loss(logits, gold) + (against_none + span_loss) / 2
        return Candidates(logits, pairs.masked_fill(~possible[..., None], -1), loss)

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

    def _match(self, vectors: Tensor, roles: Tensor, prototypes: Tensor, means: Tensor, support: Support) -> Tensor:
        """Logits [batch, pairs, relations]: the summed evidence, corrected for the examples' count and spread."""
        facets = torch.einsum("bpfd,brfd->bprf", self._units(self.facets(vectors)), prototypes).float()
        evidence = torch.cat([facets, roles], -1)
        spread = torch.cat([means.norm(dim=-1), 1 / support.counts.clamp(min=1)], -1)
        correction = self.verdict(F.gelu(self.evidence(evidence / 6) + self.spread(2 * spread - 1)[:, None]))
        return facets.sum(-1) + roles.sum(-1) / 2 + 4 * correction[..., 0].float() - _NONE


def _states(sentences: Sentences, pairs: Tensor) -> Tensor:
    """Unit vectors [batch, pairs, 4, hidden]: how each boundary's state differs from its sentence's mean."""
    mask = sentences.mask[..., None]
    mean = (sentences.words.detach().float() * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)
    return take(F.normalize(sentences.words.detach() - mean, dim=-1), pairs)


def _state_likeness(states: Tensor, means: Tensor, counts: Tensor) -> Tensor:
    """[batch, pairs, relations]: the cosine of `states` to the examples' true centre, averaged over the boundaries.

    The mean of a few examples is longer than the true centre, which would favour relations with many. So the
    centre's length comes from the cosines between different examples, drawn towards a usual value.
    """
    means = means.unflatten(-1, (_BOUNDARIES, -1))
    between = counts**2 * means.square().sum(-1) - counts
    length = ((between + _USUAL_PAIRS * _USUAL_COSINE) / (counts * (counts - 1) + _USUAL_PAIRS)).clamp(min=0.05).sqrt()
    return torch.einsum("bpfd,brfd->bpr", states, means / length[..., None]).float() / _BOUNDARIES


def _role_logits(edges: Tensor, mentions: Tensor, pairs: Tensor) -> Tensor:
    """How well each pair's head and tail suit each relation: [batch, pairs, relations, 2]."""
    length = mentions.shape[1]
    at_edges = take(edges.flatten(1, 2), pairs * _BOUNDARIES + torch.arange(_BOUNDARIES, device=pairs.device))
    alone = take(mentions.flatten(1)[..., None], pairs[..., 0::2] * length + pairs[..., 1::2])
    return (at_edges[:, :, 0::2] + at_edges[:, :, 1::2] + alone).mT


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
