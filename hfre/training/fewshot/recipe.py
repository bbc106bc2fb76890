"""What the training loop needs to know of a few-shot model."""

import math
import random
from typing import Any

import torch

from hfre.data.episodes.pool import Pool
from hfre.evaluation.calibration import calibrate
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.nn.backbone import freeze_below, set_dropout
from hfre.nn.devices import pick_dtype
from hfre.training.fewshot.sampler import EpisodeSampler
from hfre.training.fewshot.settings import FewShotSettings
from hfre.training.loop import batches_per_step
from hfre.training.muon import Muon
from hfre.training.recipe import Batches, Recipe

_DEV_EPISODES = 400
_NARROWEST_MATRIX = 64  # that Muon trains


class FewShotRecipe(Recipe):
    metric = "triple_f1"

    def __init__(self, model: FewShotTripleModel, pool: Pool, dev: Pool | None, settings: FewShotSettings) -> None:
        self.model, self.dev, self.settings, self.state = model, dev, settings, {}
        assert settings.ways and settings.shots
        self.sampler = EpisodeSampler(
            pool, model, settings.ways, settings.shots, bool(settings.augment), bool(settings.disguise)
        )
        rows_per_step = self.sampler.ways * (settings.shots + 1) * batches_per_step(settings)
        self.steps = settings.steps or math.ceil((settings.epochs or 1) * len(pool.examples) / rows_per_step)
        self.rounds = min(settings.rounds, self.steps)
        settings.fill(learning_rate=default_rate(model))
        # New relations bring new words, which are better left where pre-training put them, beside the seen ones.
        model.get_input_embeddings().requires_grad_(False)
        if settings.frozen_layers:
            model.requires_grad_(False).head.requires_grad_(True)
            freeze_below(model.backbone, settings.frozen_layers)
        if settings.encoder_dropout is not None:
            set_dropout(model.backbone, settings.encoder_dropout)
        trained = [weight for weight in model.backbone.parameters() if weight.requires_grad and settings.unlearn]
        self.starting_weights = [(weight, weight.detach().to("cpu", copy=True)) for weight in trained]

    def optimizers(self) -> list[torch.optim.Optimizer]:
        encoder = [weight for weight in self.model.backbone.parameters() if weight.requires_grad]
        matrices, others = list[torch.Tensor](), list[torch.Tensor]()
        for name, weight in self.model.named_parameters():
            if not name.startswith("backbone."):
                is_wide = weight.dim() == 2 and min(weight.shape) >= _NARROWEST_MATRIX
                (matrices if self.settings.muon and is_wide else others).append(weight)
        head_rate = 1e-4 if self.model.config.fine_tuned else 1e-3
        groups: list[dict[str, Any]] = [
            {"params": encoder, "lr": self.settings.learning_rate},
            {"params": others, "lr": head_rate},
        ]
        adamw = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        if not matrices:
            return [adamw]
        has_bf16 = pick_dtype(self.settings.precision, self.model.device) == torch.bfloat16
        return [adamw, Muon(matrices, 2 * head_rate, torch.bfloat16 if has_bf16 else torch.float32)]

    def batches(self, round_index: int) -> Batches:
        steps = len(range(round_index, self.steps, self.rounds))
        rng = random.Random(f"{self.settings.seed} {round_index}")
        return Batches([rng.getrandbits(63) for _ in range(steps * batches_per_step(self.settings))], self.sampler)

    def validate(self, round_index: int) -> dict[str, float]:
        """The papers' F1 chooses the round. The threshold comes from the same episodes, with unrelated queries too."""
        if round_index == self.rounds - 1:
            for weight, start in self.starting_weights:
                weight.detach().lerp_(start.to(weight), self.settings.unlearn or 0)
        if self.dev is None:
            return {}
        ways, shots = episode_size(self.dev, spare_relations=1)
        unrelated = ways if len(self.dev.relations) > ways else 0
        episodes = list(self.dev.episodes(_DEV_EPISODES, ways, shots, unrelated=unrelated))
        return calibrate(self.model, self.dev, episodes, self.settings.precision)


def default_rate(model: FewShotTripleModel) -> float:
    """Narrow encoders bear, and need, a higher rate than base-size ones."""
    if model.backbone.config.hidden_size >= 512:
        return 6e-5
    return 2.4e-4 if model.config.method == "span" else 3e-4


def episode_size(pool: Pool, spare_relations: int = 0) -> tuple[int, int]:
    """5 ways and 5 shots, or as near as the data allows."""
    fewest = min(len({pool.examples[at].record.text for at in rows}) for rows in pool.by_relation.values())
    return max(1, min(5, len(pool.relations) - spare_relations)), max(1, min(5, fewest // 2 - 1))
