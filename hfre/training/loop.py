"""The one training loop. It runs any recipe, on one process or many."""

import json
import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zlib import crc32

import torch
from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from accelerate.utils import set_seed

from hfre.errors import InputError
from hfre.files import CONFIG, clear_scratch, require_writable, sole_writer
from hfre.hub.checkpoint import DERIVED, without_local_paths
from hfre.models.base import HfreModel
from hfre.nn.devices import autocast, pick_device, pick_dtype, to_device
from hfre.parallel import is_main_process, join_processes, process_count, progress_bar
from hfre.training.recipe import Batches, Recipe
from hfre.training.settings import Settings
from hfre.training.snapshot import FILE_NAME, Snapshot

log = logging.getLogger(__name__)

STEPS_PER_REPORT = 25  # reading the loss waits for the GPU, so it is not read at every step
_FREE_ON_RESUME = ("out", "device", "resume", "overwrite", "tracker", "push_to_hub")


def begin(settings: Settings) -> None:
    """Call before reading data or building a model: it refuses a taken folder early, and seeds the weights."""
    if settings.out is not None:
        _require_free(settings.out, settings)
    if settings.tracker not in (None, "all"):  # Accelerate would pass over a missing one in silence
        installed = list(map(str, get_available_trackers()))
        if settings.tracker not in installed:
            here = ", ".join(installed) or "none"
            raise InputError(f"The tracker {settings.tracker!r} is not installed. Accelerate finds: {here}.")
    set_seed(settings.seed)


def _require_free(out: Path, settings: Settings) -> None:
    stopped = (out / FILE_NAME).exists()
    if settings.resume and not stopped and any((out / name).exists() for name in (CONFIG, *DERIVED)):
        raise InputError(
            f"{out} holds a model, but no run to resume: the last one has finished, or stopped before it "
            "saved anything. To train again, pass --overwrite without --resume."
        )
    if stopped and not (settings.resume or settings.overwrite):
        raise InputError(f"{out} holds an unfinished run. If it has stopped, pass --resume or --overwrite.")
    require_writable(out, settings.overwrite or settings.resume, is_folder=True)


def batches_per_step(settings: Settings) -> int:
    return settings.accumulation * process_count()


@torch.enable_grad()
def train(
    recipe: Recipe,
    settings: Settings,
    data: dict[str, Any],
    test: Callable[[], dict[str, float]] | None = None,
) -> HfreModel:
    """Run `recipe`, and return its model in eval mode with the weights of the best round.

    `data` describes the training data in JSON values, for the model card and to recognise a resumed run.
    `test` is called once, on the chosen weights.
    """
    with ExitStack() as stack:
        if settings.out and is_main_process():
            stack.enter_context(sole_writer(settings.out / FILE_NAME))
            _require_free(settings.out, settings)  # again: another run may have come since `begin`
            if settings.resume or settings.overwrite:
                clear_scratch(settings.out)
        return Run(recipe, settings, data).complete(test)


class Run:
    def __init__(self, recipe: Recipe, settings: Settings, data: dict[str, Any]) -> None:
        self.recipe, self.settings = recipe, settings
        self.accelerator = _accelerator(settings)
        self.device = pick_device(settings.device)
        self.wrapped = self.accelerator.prepare_model(recipe.model.to(self.device), device_placement=False)
        self.optimizers = recipe.optimizers()
        fp16 = pick_dtype(settings.precision, self.device) == torch.float16
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=fp16)

        options = {name: value for name, value in asdict(settings).items() if name not in _FREE_ON_RESUME}
        self.description = json.loads(json.dumps({"settings": options, "data": data}, default=str))
        identity = self.description["settings"] | self.description["data"] | {"processes": process_count()}
        if settings.out and recipe.model.tokenizer is not None:
            identity["vocabulary"] = crc32(json.dumps(recipe.model.tokenizer.get_vocab(), sort_keys=True).encode())
        self.snapshot = Snapshot(recipe, self.optimizers, self.scaler, identity)
        if settings.resume and settings.out and (settings.out / FILE_NAME).exists():
            self.snapshot.load(settings.out)
            log.info("Resuming after round %d of %d.", self.snapshot.rounds_done, recipe.rounds)
        self.peak_rates = [(group, group["lr"]) for optimizer in self.optimizers for group in optimizer.param_groups]
        self.accelerator.init_trackers("hfre")

    def complete(self, test: Callable[[], dict[str, float]] | None) -> HfreModel:
        model, snapshot, out = self.recipe.model, self.snapshot, self.settings.out
        for round_index in range(snapshot.rounds_done, self.recipe.rounds):
            self._round(round_index)
        model.load_state_dict(snapshot.best_weights or model.state_dict())
        model.zero_grad()
        model.eval()
        self._describe()
        if test is not None:
            model.config.training["test"] = test()
        if out and is_main_process():
            model.save_pretrained(out)
            (out / FILE_NAME).unlink(missing_ok=True)
            if self.settings.push_to_hub:
                model.push_to_hub(self.settings.push_to_hub)
        self.accelerator.wait_for_everyone()
        for tracker in self.accelerator.trackers:  # `end_training` would also close the process group
            tracker.finish()
        return model

    def _round(self, round_index: int) -> None:
        recipe, snapshot, started = self.recipe, self.snapshot, time.perf_counter()
        # Seeded by round, so that a resumed run draws what an unbroken one would.
        seed = hash((self.settings.seed, round_index)) % 2**31
        set_seed(seed)
        batches = recipe.batches(round_index)
        set_seed(seed + self.accelerator.process_index)
        recipe.model.train()
        loss = self._descend(batches, round_index)
        recipe.model.eval()
        scores = recipe.validate(round_index)
        self.accelerator.log({"loss": loss} | {f"dev/{name}": value for name, value in scores.items()}, round_index + 1)
        shown = f", dev {recipe.metric} {scores[recipe.metric]:.4f}" if recipe.metric in scores else ""
        seconds = time.perf_counter() - started
        log.info("Round %d of %d: loss %.4f%s (%.0f s)", round_index + 1, recipe.rounds, loss, shown, seconds)

        improved = scores.get(recipe.metric, math.nan) >= snapshot.best_scores.get(recipe.metric, -math.inf)
        if improved:
            snapshot.best_scores = {name: float(value) for name, value in scores.items()}
            weights = recipe.model.state_dict()
            snapshot.best_weights = {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}
        snapshot.rounds_done = round_index + 1
        if self.settings.out and is_main_process():
            snapshot.save(self.settings.out)
            if improved and snapshot.rounds_done < recipe.rounds:
                self._describe()
                recipe.model.save_pretrained(self.settings.out)

    def _descend(self, batches: Batches, round_index: int) -> float:
        """Take one round's optimiser steps, and return the mean loss."""
        accumulation, per_step = self.settings.accumulation, batches_per_step(self.settings)
        steps = math.ceil(len(batches) / per_step)
        # The last step wraps round to the first batches, since every process must take part in it.
        mine = [i % len(batches) for i in range(self.accelerator.process_index, steps * per_step, process_count())]
        loader = batches.load(mine, self.device)
        total = torch.zeros((), device=self.device)
        mean = 0.0
        with progress_bar(f"Round {round_index + 1}/{self.recipe.rounds}", steps, "step") as bar:
            for step in range(1, steps + 1):
                for remaining in reversed(range(accumulation)):
                    with self.accelerator.no_sync(self.wrapped) if remaining else nullcontext():
                        with autocast(self.settings.precision, self.device):
                            loss = self.wrapped(**to_device(next(loader), self.device)).loss / accumulation
                        self.scaler.scale(loss).backward()
                    total += loss.detach()
                self._step((round_index + (step - 0.5) / steps) / self.recipe.rounds)
                bar.update()
                if step % STEPS_PER_REPORT == 0 or step == steps:
                    mean = self.accelerator.reduce(total, "mean").item() / step
                    if step == steps or not math.isfinite(mean):  # no loss shows what the last step has done
                        self._require_finite(mean, round_index, step)
                    bar.set_postfix(loss=f"{mean:.4f}", refresh=False)
        return mean

    def _step(self, progress: float) -> None:
        for group, peak in self.peak_rates:
            group["lr"] = peak * self.recipe.rate(progress)
        if self.recipe.max_grad_norm is not None:
            for optimizer in self.optimizers:
                self.scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(self.recipe.model.parameters(), self.recipe.max_grad_norm, foreach=True)
        for optimizer in self.optimizers:
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()

    def _require_finite(self, loss: float, round_index: int, step: int) -> None:
        broken = [name for name, weight in self.recipe.model.named_parameters() if not weight.isfinite().all()]
        if math.isfinite(loss) and not broken:
            return
        cause = (
            f"the weights {broken[0]} overflowed" if broken else "the weights are finite, so a forward pass overflowed"
        )
        raise InputError(
            f"The loss was {loss:.4g} at step {step} of round {round_index + 1}: {cause}. Nothing from this round was "
            f"saved. Lower --learning-rate (now {self.settings.learning_rate}), or pass --precision fp32."
        )

    def _describe(self) -> None:
        config, scores = self.recipe.model.config, self.snapshot.best_scores
        config.training = without_local_paths(self.description) | {"dev": scores}
        config.threshold = scores.get("threshold", config.threshold)


def _accelerator(settings: Settings) -> Accelerator:
    # Accelerate fixes its device and precision once per process, so the loop applies each run's own.
    return Accelerator(
        cpu=process_count() > 1 and join_processes().device.type == "cpu",
        mixed_precision="no",
        log_with=settings.tracker,
        project_dir=str(settings.out / "logs") if settings.out else "runs",
    )
