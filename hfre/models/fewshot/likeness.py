"""How like its examples a pair is in the encoder's own states.

The learnt vectors drop what no training relation needed. The states still hold it.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from hfre.models.fewshot.tensors import Sentences, at_places, take

_USUAL_COSINE, _USUAL_PAIRS = 0.25, 4


def views(sentences: Sentences, pairs: Tensor) -> Tensor:
    """Unit vectors [batch, pairs, 7, hidden] of the four boundaries, the word before each span, and the sentence."""
    whole = _topic(sentences)[:, None, None].expand(-1, pairs.shape[1], -1, -1)
    return torch.cat([take(_states(sentences), _places(pairs)), whole], 2)


def likeness_clues(sentences: Sentences, pairs: Tensor, means: Tensor, counts: Tensor) -> dict[str, Tensor]:
    """Clues [batch, pairs or 1, relations] from the `means` [batch, relations, 7, hidden] of the examples' `views`."""
    centres, topics = true_centres(means[:, :, :-1], counts), F.normalize(means[:, :, -1], dim=-1)
    cosines = at_places(torch.einsum("bld,brfd->blfr", _states(sentences), centres).float(), _places(pairs))
    return {
        "likeness": cosines[:, :, :4].mean(2),
        "lead_in": cosines[:, :, 4:].mean(2),
        "topic": (_topic(sentences)[:, None] * topics).sum(-1)[:, None] - 1,  # too near 1 for a half-precision matmul
    }


def true_centres(means: Tensor, counts: Tensor) -> Tensor:
    """The directions [..., size] that the `means` of `counts` [...] unit vectors estimate.

    The mean of a few examples is longer than the true centre, which would favour relations with many. So the
    centre's length comes from the cosines between different examples, drawn towards a usual value.
    """
    between = counts**2 * means.square().sum(-1) - counts
    squared = (between + _USUAL_PAIRS * _USUAL_COSINE) / (counts * (counts - 1) + _USUAL_PAIRS)
    return means / squared.clamp(min=0.05).sqrt()[..., None]


def _topic(sentences: Sentences) -> Tensor:
    return F.normalize(sentences.summary.detach().float(), dim=-1)


def _states(sentences: Sentences) -> Tensor:
    """Unit vectors [batch, 1 + words, hidden]: how each word's state differs from its sentence's mean, after zeros."""
    words, mask = sentences.words.detach().float(), sentences.mask[..., None]
    centred = words - (words * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)
    return F.pad(F.normalize(centred, dim=-1), (0, 0, 1, 0))


def _places(pairs: Tensor) -> Tensor:
    """[batch, pairs, 6]: the rows of `_states` that hold the boundaries, then the words before the spans."""
    return torch.cat([pairs + 1, pairs[..., 0::2]], -1)
