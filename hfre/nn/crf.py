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
        return torch.func.functional_call(self.crf, self._legal_scores(), (emissions.float(), tags, mask, "none"))

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """The best legal tags [batch, words], by Viterbi over the whole batch at once. Padding is outside."""
        legal, emissions = self._legal_scores(), emissions.float()
        stay = torch.arange(self.crf.num_tags, device=emissions.device)
        scores, pointers = legal["start_transitions"] + emissions[:, 0], []
        for word in range(1, emissions.shape[1]):
            best, previous = (scores[:, :, None] + legal["transitions"]).max(1)
            real = mask[:, word, None]
            scores = torch.where(real, best + emissions[:, word], scores)
            pointers.append(torch.where(real, previous, stay))
        path = [(scores + legal["end_transitions"]).argmax(1, keepdim=True)]
        for previous in reversed(pointers):
            path.append(previous.gather(1, path[-1]))
        return torch.cat(path[::-1], 1) * mask
