"""The last step of `span`: a weighted sum of clues, whose weights suit relations that training never saw.

The matcher is fitted to the training relations, and trusts itself too much on new ones. So the weights do not learn
from the training loss. They are a logistic regression on development relations.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hfre.models.fewshot.tensors import IMPOSSIBLE

USUAL_WEIGHTS = {
    "matcher": 0.3,  # the trained logit for the relation
    "related": 0.3,  # the trained logit for any relation
    "mentions": 0.2,  # how much both spans look like entities
    "likeness": 5.3,  # of the encoder's own states
    "nearest": 9.6,  # the likeness of the nearest examples
    "order": 0.25,  # whether head and tail come in the examples' order
    "gap": -0.4,  # the logarithm of the words between them
    "rival": -0.6,  # the lead of the best pair with the same head or tail
    "tightness": -2.0,  # how alike the examples are
    "fewness": -1.7,  # one over their number
    "constant": -9.5,
}
_SHARPNESS = 20.0
_USUAL_COSINE, _USUAL_PAIRS = 0.25, 4


class Blend(nn.Module):
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights", torch.tensor(list(USUAL_WEIGHTS.values())))

    def forward(self, clues: Tensor) -> Tensor:
        """Logits [...] from `clues` [..., clue], which are in the order of `USUAL_WEIGHTS`."""
        return (clues * self.weights).sum(-1)

    def fit(self, clues: Tensor, right: Tensor, caution: float) -> None:
        """Fit to which of the candidates `clues` [count, clue] are `right`. `caution` pulls to the usual weights."""
        clues, usual = clues.double(), torch.tensor(list(USUAL_WEIGHTS.values())).double()
        # The change is sought among standardised clues, where one penalty suits them all.
        scales = clues.std(0, correction=0)[:-1].clamp(min=1e-3)
        standardise = torch.diag(F.pad(1 / scales, (0, 1), value=1))
        standardise[-1, :-1] = -clues.mean(0)[:-1] / scales
        inputs, start = clues @ standardise, clues @ usual
        penalty = caution * right.sum().clamp(min=1) * F.pad(torch.ones_like(scales), (0, 1), value=0.01)
        change = torch.zeros_like(usual, requires_grad=True)
        optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            errors = F.binary_cross_entropy_with_logits(start + inputs @ change, right.double(), reduction="sum")
            total = (errors + (penalty * change**2).sum()) / len(right)
            total.backward()
            return total

        optimizer.step(loss)
        self.weights.copy_(usual + standardise @ change.detach())


def stack_clues(**clues: Tensor) -> Tensor:
    """[batch, pairs, relations, clue], from every clue but the constant, each in a shape that broadcasts."""
    clues["constant"] = clues["matcher"].new_ones(())
    return torch.stack(torch.broadcast_tensors(*(clues[name].float() for name in USUAL_WEIGHTS)), -1)


def true_centres(means: Tensor, counts: Tensor) -> Tensor:
    """The directions [..., size] that the `means` of `counts` [...] unit vectors estimate.

    The mean of a few examples is longer than the true centre, which would favour relations with many. So the
    centre's length comes from the cosines between different examples, drawn towards a usual value.
    """
    between = counts**2 * means.square().sum(-1) - counts
    squared = (between + _USUAL_PAIRS * _USUAL_COSINE) / (counts * (counts - 1) + _USUAL_PAIRS)
    return means / squared.clamp(min=0.05).sqrt()[..., None]


def nearest(cosines: Tensor, mask: Tensor) -> Tensor:
    """A soft maximum of `cosines` [batch, pairs, relations, slots] over the slots that `mask` says hold an example.

    A relation may be said in several ways, which one mean blurs. The true maximum would grow with their number.
    """
    total = (_SHARPNESS * cosines).masked_fill(~mask[:, None], IMPOSSIBLE).logsumexp(-1)
    return (total - mask.sum(-1).clamp(min=1).log()[:, None]) / _SHARPNESS


def rival_lead(logits: Tensor, pairs: Tensor, possible: Tensor) -> Tensor:
    """[batch, pairs, relations]: how far each of `logits` trails the best that shares its head or its tail.

    The members of a list score alike, and so lose little.
    """
    same = (pairs[:, :, None] == pairs[:, None]).unflatten(-1, (2, 2)).all(-1).any(-1) & possible[:, None]
    return ((logits.mT[:, None] + IMPOSSIBLE * ~same[:, :, None]).amax(-1) - logits).clamp(min=0)
