"""The last step of `span`: a weighted sum of clues, whose weights suit relations that training never saw.

The matcher is fitted to the training relations, and trusts itself too much on new ones. So the weights do not learn
from the training loss. They are fitted on development relations.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hfre.models.fewshot.tensors import IMPOSSIBLE
from hfre.nn.segments import Segments

USUAL_WEIGHTS = {
    "topic": 6.0,  # how like the examples the sentence is as a whole
    "lead_in": 0.6,  # the likeness of the word before each span
    "matcher": 0.33,  # the trained logit for the relation
    "related": 0.22,  # the trained logit for any relation
    "mentions": 0.22,  # how much both spans look like entities
    "likeness": 4.5,  # of the encoder's own states
    "nearest": 8.0,  # the likeness of the nearest examples
    "order": 0.1,  # whether head and tail come in the examples' order
    "gap": -0.35,  # the logarithm of the words between them
    "rival": -0.4,  # the lead of the best pair with the same head or tail
    "tightness": -1.0,  # how alike the examples are
    "fewness": -0.5,  # one over their number
    "constant": -11.5,
}
_SHARPNESS = 20.0
_RANKING = 4.0  # the weight of a sentence's choice among its candidates, against each one's own yes or no


class Blend(nn.Module):
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights", torch.tensor(list(USUAL_WEIGHTS.values())))

    def forward(self, clues: Tensor) -> Tensor:
        """Logits [...] from `clues` [..., clue], which are in the order of `USUAL_WEIGHTS`."""
        return (clues * self.weights).sum(-1)

    def fit(self, clues: Tensor, right: Tensor, sizes: Tensor, caution: float) -> None:
        """Fit to which of the candidates `clues` [count, clue] are `right`. `caution` pulls to the usual weights.

        The candidates come sentence by sentence, and `sizes` [sentences] counts them.
        """
        sentences = Segments.of(sizes, len(clues))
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
            logits = start + inputs @ change
            errors = F.binary_cross_entropy_with_logits(logits, right.double(), reduction="sum")
            errors -= _RANKING * sentences.softmax(logits[:, None])[right].log().sum()
            total = (errors + (penalty * change**2).sum()) / len(right)
            total.backward()
            return total

        optimizer.step(loss)
        self.weights.copy_(usual + standardise @ change.detach())


def stack_clues(**clues: Tensor) -> Tensor:
    """[batch, pairs, relations, clue], from every clue but the constant, each in a shape that broadcasts."""
    clues["constant"] = clues["matcher"].new_ones(())
    return torch.stack(torch.broadcast_tensors(*(clues[name].float() for name in USUAL_WEIGHTS)), -1)


def nearest(cosines: Tensor, mask: Tensor) -> Tensor:
    """A soft maximum of `cosines` [batch, pairs, relations, slots] over the slots that `mask` says hold an example.

    A relation may be said in several ways, which one mean blurs. The true maximum would grow with their number.
    """
    total = (_SHARPNESS * cosines).masked_fill(~mask[:, None], IMPOSSIBLE).logsumexp(-1)
    return (total - mask.sum(-1).clamp(min=1).log()[:, None]) / _SHARPNESS


def rival_lead(logits: Tensor, pairs: Tensor, possible: Tensor) -> Tensor:
    """[batch, pairs, relations]: how far each of `logits` trails the best that shares its head or its tail."""
    rivals, best = logits.masked_fill(~possible[..., None], IMPOSSIBLE), logits
    for spans in pairs.chunk(2, -1):
        first_alike = (spans[:, :, None] == spans[:, None]).all(-1).byte().argmax(-1, keepdim=True).expand_as(logits)
        best = best.maximum(rivals.scatter_reduce(1, first_alike, rivals, "amax").gather(1, first_alike))
    return best - logits
