"""A convolution over one stream of tokens, and each filter's maximum in each piece of that stream."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hfre.nn.segments import segment_max


def pooled_convolution(vectors: Tensor, layer: nn.Conv1d, pieces: Tensor, count: int) -> Tensor:
    """[count, filters], from `vectors` [tokens, size] and their `pieces` [tokens]. An empty piece is zero."""
    in_fp32 = vectors.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if vectors.is_cpu and in_fp32 and torch.is_grad_enabled():
        return _WinnersOnly.apply(vectors, layer.weight, layer.bias, pieces, count)
    return segment_max(_convolve(vectors, layer.weight, layer.bias), pieces, count)


def _convolve(vectors: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """[tokens, size] to [tokens, filters], with zeros beyond both ends."""
    # As an image one row high with its channels last, the stream is convolved in place and never transposed.
    image = vectors[None, None].permute(0, 3, 1, 2)
    features = functional.conv2d(image, weight[:, :, None], bias, padding=(0, weight.shape[2] // 2))
    return features.permute(0, 2, 3, 1).flatten(0, 2)[-len(vectors) :]  # an even width gives one more


class _WinnersOnly(torch.autograd.Function):
    """A filter's gradient reaches one token of each piece, so this backward pass visits no other.

    In fp32 on a CPU, the convolution's own can take over half of a training step.
    """

    @staticmethod
    def forward(context: Any, vectors: Tensor, weight: Tensor, bias: Tensor, pieces: Tensor, count: int) -> Tensor:
        features = _convolve(vectors, weight, bias)
        maxima = segment_max(features, pieces, count)
        places = features.eq_(maxima.index_select(0, pieces)).mul_(torch.ones_like(vectors[:, :1]).cumsum(0))
        context.save_for_backward(vectors, weight, segment_max(places, pieces, count).int() - 1)
        return maxima

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        """`gradient` and the winning tokens are [pieces, filters]. An empty piece's winner is -1."""
        vectors, weight, winners = context.saved_tensors
        gradient, winners = gradient * (winners >= 0), winners.clamp(min=0)
        (filters, _, width), tokens = weight.shape, len(vectors)
        before = (width - 1) // 2
        padded = functional.pad(vectors, (0, 0, before, width // 2))

        by_filter, shares = winners.T.contiguous(), gradient.T.contiguous()
        of_weight = torch.stack([_weighted_sums(padded[shift:], by_filter, shares) for shift in range(width)], 2)

        places, order = winners.flatten().sort(stable=True)
        starts = torch.searchsorted(places, torch.arange(tokens, dtype=places.dtype, device=places.device))
        by_token, shares, of_padded = order % filters, gradient.take(order), torch.zeros_like(padded)
        for shift, taps in enumerate(weight.permute(2, 0, 1).contiguous()):
            of_padded[shift : shift + tokens] += _weighted_sums(taps, by_token, shares, starts)
        return of_padded[before : before + tokens], of_weight, gradient.sum(0), None, None


def _weighted_sums(table: Tensor, rows: Tensor, shares: Tensor, starts: Tensor | None = None) -> Tensor:
    """[groups, size]: the sums of `table[rows] * shares`. A group is a row of `rows`, or begins at one of `starts`."""
    return functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=shares)
