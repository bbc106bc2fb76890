"""The two heads that act on wrong labels. They score as `mil` does, and their recipes supply the further inputs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hfre.models.bag.config import BagRelationConfig
from hfre.models.bag.heads import AtLeastOneHead, Reading
from hfre.nn.segments import Segments


def _evenly(reading: Reading) -> Reading:
    """For pre-training, on each bag's mean. A model that has learnt from its favourite sentences doubts all others."""
    return reading._replace(keys=torch.zeros_like(reading.keys))


class DcreHead(AtLeastOneHead):
    """`dcre`: the valid sentence learns its bag's label, and each noisy one the label that clustering gave it."""

    def loss(
        self,
        reading: Reading,
        bags: Segments,
        labels: Tensor,
        new_labels: Tensor | None = None,
        new_label_weights: Tensor | None = None,
    ) -> Tensor:
        """Both further inputs are [sentences]. The weight is λq, and zero for a sentence that keeps its label.

        Without them this is pre-training.
        """
        if new_labels is None or new_label_weights is None:
            return super().loss(_evenly(reading), bags, labels)
        noisy = functional.cross_entropy(reading.logits, new_labels, reduction="none") * new_label_weights
        return super().loss(reading, bags, labels) + noisy.sum() / len(labels)


class AdversarialHead(AtLeastOneHead):
    """`adversarial`: a sampler seeks the doubtful labels that fool the classifier, which learns to reject them."""

    def __init__(self, config: BagRelationConfig, width: int) -> None:
        super().__init__(config, width)
        self.sharpness, self.weight = config.sampler_sharpness, config.adversarial_weight
        self.sampler = nn.Linear(width, 1, bias=False)

    def confusion(self, vectors: Tensor) -> Tensor:
        """C(s), [sentences]. The sampler does not shape the encoder."""
        return self.sampler(vectors.detach()).float()[:, 0]

    def log_beliefs(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """log D and log(1 - D) for `labels` [sentences, most labels]. NA's D is the mean of the real relations'."""
        is_na = torch.arange(logits.shape[1], device=logits.device) == self.na
        logs = functional.logsigmoid(torch.stack([logits, -logits]))
        means = logs.masked_fill(is_na, -torch.inf).logsumexp(2, keepdim=True) - (~is_na).sum().log()
        belief, doubt = torch.where(is_na, means, logs).gather(2, labels.clamp(min=0).expand(2, -1, -1))
        return belief, doubt

    def loss(self, reading: Reading, bags: Segments, labels: Tensor, confident: Tensor | None = None) -> Tensor:
        """`confident` [sentences, relations] marks the trusted labels. Without it, this is pre-training."""
        own_labels = bags.spread(labels)
        columns, given = own_labels.clamp(min=0), own_labels >= 0
        belief, doubt = self.log_beliefs(reading.logits, own_labels)
        trusted = torch.zeros_like(given) if confident is None else confident.gather(1, columns) & given
        doubtful = given & ~trusted

        confusion = self.sharpness * self.confusion(reading.vectors)[:, None]
        drawn = torch.where(doubtful, confusion, -1e9).flatten().softmax(0).view_as(given) * doubtful
        sampler = -(drawn * belief.detach()).sum()
        if confident is None:
            return super().loss(_evenly(reading), bags, labels) + sampler
        discriminator = -(belief * trusted).sum() / trusted.sum().clamp(min=1) - (drawn.detach() * doubt).sum()

        # Trusted sentences, and the best of each bag, are classified. In an NA bag each relation meets its best.
        best = bags.hardmax(reading.keys)
        chosen = (torch.maximum(best.gather(1, columns), trusted.float()) * given).amax(1, keepdim=True)
        shares = torch.where(own_labels[:, :1] == self.na, best, chosen)
        classifier = (self.binary_losses(reading.logits, own_labels) * shares).sum() / len(labels)
        return classifier + self.weight * discriminator + sampler
