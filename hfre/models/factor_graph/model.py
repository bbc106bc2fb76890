from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.utils import ModelOutput

from hfre.data.bags.ragged import groups, owners
from hfre.data.bags.table import Instance
from hfre.models.factor_graph.config import SUPERVISIONS, FactorGraphConfig
from hfre.models.pairs import PairModel
from hfre.nn.devices import Precision, to_device
from hfre.processing.features import Features
from hfre.records import NA

if TYPE_CHECKING:
    from hfre.models.factor_graph.gibbs import Graph

MENTIONS_PER_BATCH = 1024


@dataclass
class FactorGraphOutput(ModelOutput):
    """
    Attributes:
        loss: Its gradient is SampleRank's update, turned round and divided by the number of bags.
        logits: [bags, relations], the score of the best state found for each relation.
        support: [mentions, relations], whether the mention is active in the relation's best state.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    support: Tensor | None = None


class FactorGraphModel(PairModel):
    """A linear model over hashed lexical features that decides a pair's relation and which mentions express it.

    Choose it when training must take seconds on a CPU, with no word vectors and no encoder.
    """

    config_class = FactorGraphConfig
    main_input_name = "features"
    hashes: Tensor

    def __init__(self, config: FactorGraphConfig) -> None:
        super().__init__(config)
        self.register_buffer("hashes", torch.arange(config.feature_count))  # sorted; a row of weights for each
        self.bias = nn.Parameter(torch.empty(config.num_labels))
        self.mention_weights = nn.Embedding(config.feature_count, 1)
        self.relation_weights = nn.Embedding(config.feature_count, config.num_labels)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        for weights in module.parameters(recurse=False):
            initialization.zeros_(weights)

    @classmethod
    def from_features(cls, hashes: np.ndarray, labels: Sequence[str], **options: Any) -> Self:
        """An untrained model that has weights for the features in `hashes`, and ignores all others."""
        hashes = np.unique(hashes).astype(np.int64)
        model = cls(FactorGraphConfig(id2label=dict(enumerate(labels)), feature_count=len(hashes), **options))
        model.hashes.copy_(torch.from_numpy(hashes))
        return model

    def forward(
        self, features: Tensor, feature_counts: Tensor, bag_sizes: Tensor, labels: Tensor | None = None
    ) -> FactorGraphOutput:
        """
        Args:
            features: [entries], the distinct feature hashes of one mention after another.
            feature_counts: [mentions], how many of them each mention has.
            bag_sizes: [bags], how many consecutive mentions each bag has.
            labels: [bags], one relation for each bag.
        """
        from hfre.models.factor_graph import gibbs  # numba is slow to import

        entries, sizes = features.cpu().numpy(), bag_sizes.cpu().numpy()
        starts = np.append(0, feature_counts.cpu().numpy().cumsum())
        hashes, columns = features.unique(return_inverse=True)
        weights = self._weights_of(hashes)
        graph = gibbs.Graph(
            gibbs.Weights(*(tensor.detach().cpu().numpy() for tensor in weights)),
            columns.cpu().numpy(),
            starts,
            self.config.label2id[NA],
            SUPERVISIONS.index(self.config.supervision),
            np.zeros(len(hashes), np.int32),
        )
        # Mentions are visited in the order of their content, so the order in which they came has no effect.
        content = np.diff(np.append(0, entries.cumsum())[starts])
        order = np.lexsort((content, owners(sizes)))
        uniforms = np.random.default_rng(self.config.seed).random(self.config.sweeps * sizes.max(initial=0))
        logits, support = gibbs.infer(graph, order, sizes, self.config.sweeps, uniforms)
        return FactorGraphOutput(
            loss=None if labels is None else self._loss(graph, weights, sizes, labels.cpu().numpy()),
            logits=torch.from_numpy(logits).to(self.device, torch.float32),
            support=torch.from_numpy(support).to(self.device),
        )

    def score(
        self, instances: Sequence[Instance], sizes: np.ndarray | None = None, precision: Precision = "auto"
    ) -> np.ndarray:
        sizes = np.ones(len(instances), np.int64) if sizes is None else sizes
        return self.score_features(Features.of(instances), sizes)

    def score_features(self, features: Features, sizes: np.ndarray) -> np.ndarray:
        """`score` for instances whose features are ready."""
        logits = torch.empty(len(sizes), len(self.relations))
        for bags, mentions in groups(sizes, MENTIONS_PER_BATCH):
            logits[bags] = self._infer(features[mentions], sizes[bags]).logits.cpu()
        # The gaps between scores widen with the bag, and would otherwise rank every large bag above every small one.
        return (logits / torch.from_numpy(sizes)[:, None] ** 0.25).softmax(1).numpy()

    def supporting(self, instances: Sequence[Instance], own: np.ndarray, threshold: float) -> np.ndarray:
        """[instances, relations]: the mentions of one bag that are active in each relation's best state."""
        active = self._infer(Features.of(instances), np.array([len(instances)])).support.cpu().numpy()
        # Data without NA pairs teaches no mention to be inactive, so those that speak against a relation are left out.
        return active & (own > 1 / own.shape[1])

    @torch.inference_mode()
    def _infer(self, features: Features, sizes: np.ndarray) -> Any:
        return self(**to_device(features.batch(sizes), self.device))

    def _weights_of(self, hashes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The bias [relations], and the mention [hashes] and relation [hashes, relations] weights. Unknown is zero."""
        rows = torch.searchsorted(self.hashes, hashes).clamp(max=len(self.hashes) - 1)
        known = (self.hashes[rows] == hashes).float()[:, None]
        return self.bias.float(), (self.mention_weights(rows) * known)[:, 0], self.relation_weights(rows) * known

    def _loss(self, graph: "Graph", weights: Sequence[Tensor], sizes: np.ndarray, labels: np.ndarray) -> Tensor:
        """By how much the worse state of each misranked pair leads, margin included."""
        from hfre.models.factor_graph import gibbs

        update = gibbs.Weights(*map(np.zeros_like, graph.weights))
        uniforms = torch.rand(2, self.config.sweeps * sizes.sum(), dtype=torch.float64).numpy()
        asked = gibbs.rank(graph, sizes, labels, uniforms, float(self.config.margin), update)
        leads = [(torch.from_numpy(u).to(w.device) * w).sum() for u, w in zip(update, weights, strict=True)]
        return (asked - torch.stack(leads).sum()) / len(sizes)
