"""A CRF over begin/inside/outside tags that only knows legal paths."""

import torch
import torchcrf
from torch import Tensor, nn

_FORBIDDEN = -1e4  # finite, since torchcrf multiplies padded transitions by zero


class SpanCRF(nn.Module):
    """Tag 0 is outside. Role r begins with tag 2r + 1 and goes on with tag 2r + 2. All of it runs in fp32."""

    def __init__(self, roles: int) -> None:
        super().__init__()
        self.crf = torchcrf.CRF(2 * roles + 1, batch_first=True)

    def _legal_scores(self) -> dict[str, Tensor]:
        tags = torch.arange(self.crf.num_tags, device=self.crf.transitions.device)
        inside = (tags > 0) & (tags % 2 == 0)
        continues = (tags[:, None] == tags) | (tags[:, None] == tags - 1)
        return {
            "start_transitions": self.crf.start_transitions.float().masked_fill(inside, _FORBIDDEN),
            "transitions": self.crf.transitions.float().masked_fill(inside & ~continues, _FORBIDDEN),
            "end_transitions": self.crf.end_transitions.float(),
        }

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The log-likelihood [batch] of `tags` [batch, words], given `emissions` [batch, words, tags]."""
        with emissions.device:  # or torchcrf sends an index from the host for every word
            return torch.func.functional_call(self.crf, self._legal_scores(), (emissions.float(), tags, mask, "none"))

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor, once_each: bool = False) -> Tensor:
        """The best legal tags [batch, words], by Viterbi over the whole batch at once. Padding is outside.

        With `once_each`, only paths with exactly one span of each role count, if the row is long enough for one.
        """
        legal, emissions, count = self._legal_scores(), emissions.float(), self.crf.num_tags
        # A state is a tag and, as bits, the roles begun so far.
        sets = 2 ** (count // 2) if once_each else 1
        states = torch.arange(count * sets, device=emissions.device)
        tags, begun = states % count, states // count
        begins = torch.where(tags % 2 == 1, 2 ** (tags // 2), 0) * once_each
        follows = (begun[:, None] & begins == 0) & (begun[:, None] | begins == begun)
        transitions = legal["transitions"][tags][:, tags].masked_fill(~follows, _FORBIDDEN)
        scores = legal["start_transitions"][tags].masked_fill(begun != begins, _FORBIDDEN) + emissions[:, 0, tags]
        pointers = []
        for word in range(1, emissions.shape[1]):
            best, previous = (scores[:, :, None] + transitions).max(1)
            real = mask[:, word, None]
            scores = torch.where(real, best + emissions[:, word, tags], scores)
            pointers.append(torch.where(real, previous, states))
        endings = legal["end_transitions"][tags] + (begun < sets - 1) * _FORBIDDEN / 2
        path = [(scores + endings).argmax(1, keepdim=True)]
        for previous in reversed(pointers):
            path.append(previous.gather(1, path[-1]))
        return tags[torch.cat(path[::-1], 1)] * mask
