"""Held-out evaluation of bag models and factor graphs."""

import logging
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hfre.data.bags.ragged import groups, ranges
from hfre.data.bags.splits import read_bags
from hfre.data.bags.table import Bags, Instance
from hfre.errors import InputError, warn_of_unknown
from hfre.evaluation.plots import check_plot, plot_curves
from hfre.files import PathLike
from hfre.metrics.held_out import Ranking, at_threshold, held_out
from hfre.models import load_model
from hfre.models.pairs import PairModel
from hfre.nn.devices import Precision
from hfre.parallel import is_main_process, process_count, shared_map
from hfre.records import NA

log = logging.getLogger(__name__)

SENTENCES_PER_BLOCK = 16384


def blocks(sizes: np.ndarray) -> list[tuple[slice, slice]]:
    """Whole bags in blocks for the processes to share: each block's bags, and its sentences."""
    return groups(sizes, min(SENTENCES_PER_BLOCK, math.ceil(sizes.sum() / process_count())))


def shared_score(
    model: PairModel, instances: Sequence[Instance], sizes: np.ndarray | None = None, precision: Precision = "auto"
) -> np.ndarray:
    """`model.score`, with the work shared among the processes. Every process must call it, and gets all the scores."""
    counts = np.ones(len(instances), int) if sizes is None else sizes
    parts = shared_map(lambda at: model.score(instances[at[1]], counts[at[0]], precision), blocks(counts), "Scoring")
    return np.concatenate([np.zeros((0, len(model.relations)), np.float32), *parts])


def against_facts(scores: np.ndarray, bags: Bags) -> tuple[np.ndarray, np.ndarray]:
    """Scores and gold without NA. `bags` begins with the model's relations; any after them can never be predicted."""
    if np.isnan(scores).any():
        raise InputError("The model's scores are NaN, since it overflows. Train it with a lower --learning-rate.")
    real = np.array(bags.relations) != NA
    padded = np.pad(scores, [(0, 0), (0, len(real) - scores.shape[1])], constant_values=-np.inf)
    return padded[:, real], bags.labels[:, real]


def development_scores(scores: np.ndarray, bags: Bags) -> dict[str, float]:
    """What a recipe's `validate` returns: the held-out metrics, and the threshold with the best F1."""
    ranked = against_facts(scores, bags)
    ranking = Ranking.of(*ranked)
    return held_out(*ranked) | {"threshold": ranking.best_threshold()} if len(ranking.found) else {}


def evaluate_bags(
    model: PairModel,
    data: Any,
    *,
    format: str | None = None,
    threshold: float | None = None,
    per_relation: bool = False,
    one_two_all: bool = False,
    plot: PathLike | None = None,
    compare: Mapping[str, PairModel] | Sequence[PathLike] = (),
    overwrite: bool = False,
    precision: Precision = "auto",
    seed: int = 0,
) -> dict[str, Any]:
    """Rank every (pair, relation) score of `data` against its facts.

    Parameters
    ----------
    threshold
        Where `precision`, `recall` and `f1` are measured. The default is the checkpoint's.
    per_relation
        Add `per_relation`: a row of scores for each relation.
    one_two_all
        Also score the pairs that have two sentences or more from one, two and all of them, drawn with `seed`.
    plot
        An image file for the precision-recall curve.
    compare
        Other checkpoints, or models by name, to score on the same data and draw on the same chart.
    """
    if plot is not None:
        check_plot(plot, overwrite)
    bags = read_bags(data, format, model.relations).with_relations(model.relations)
    threshold = model.config.threshold if threshold is None else threshold
    scores, gold = _ranked(model, bags, precision)
    result: dict[str, Any] = held_out(scores, gold)
    if result:
        result |= at_threshold(scores, gold, threshold)
    _explain_gaps(result, bags, model)
    result |= {"threshold": threshold, "pairs": len(bags), "sentences": len(bags.instances), "facts": int(gold.sum())}
    if one_two_all:
        result |= _one_two_all(model, bags, precision, seed)
    if per_relation:
        result["per_relation"] = _per_relation(scores, gold, [name for name in bags.relations if name != NA], threshold)

    curves = {model.name_or_path or "this model": Ranking.of(scores, gold)} if plot is not None else {}
    compare = [compare] if isinstance(compare, str | os.PathLike) else compare
    for name, source in compare.items() if isinstance(compare, Mapping) else zip(compare, compare, strict=True):
        other = _load(source, model)
        ranked = _ranked(other, bags.with_relations(other.relations), precision)
        result.setdefault("compare", {})[str(name)] = held_out(*ranked)
        curves[str(name)] = Ranking.of(*ranked)
    if plot is not None and gold.any() and is_main_process():
        plot_curves(curves, plot, overwrite)
    return result


def _load(name: Any, beside: PairModel) -> PairModel:
    if not isinstance(model := load_model(name, beside.device), PairModel):
        raise InputError(f"{name} is a few-shot model. Only bag models and factor graphs can be compared here.")
    return model


def _ranked(model: PairModel, bags: Bags, precision: Precision) -> tuple[np.ndarray, np.ndarray]:
    return against_facts(shared_score(model, bags.instances, bags.sizes, precision), bags)


def _explain_gaps(metrics: dict[str, float], bags: Bags, model: PairModel) -> None:
    known = len(model.relations)
    unknown = Counter(bags.relations[known + column] for column in bags.facts[:, known:].nonzero()[1])
    warn_of_unknown(unknown, "facts count as missed")
    if not metrics:
        log.warning("The data holds no fact, so AUC, precision and recall are undefined, and there is no curve.")
    elif "p_at_300" not in metrics:
        log.warning("P@N is undefined, and left out, where N is above the %d predictions.", len(bags) * (known - 1))


def _one_two_all(model: PairModel, bags: Bags, precision: Precision, seed: int) -> dict[str, float]:
    bags = bags.select(bags.sizes >= 2)
    if not bags.facts.any():
        log.warning("No fact has two sentences, so the One, Two and All settings are undefined.")
        return {}
    shuffled = bags.shuffled(np.random.default_rng(seed).random)
    result: dict[str, float] = {}
    for setting, most in {"one": 1, "two": 2, "all": bags.sizes.max()}.items():
        sizes = bags.sizes.clip(max=most)
        instances = [bags.instances[i] for i in shuffled[ranges(bags.starts, sizes)]]
        metrics = held_out(*against_facts(shared_score(model, instances, sizes, precision), bags))
        wanted = ("auc", "p_at_100", "p_at_200", "p_at_300")
        result |= {f"{setting}_{name}": metrics[name] for name in wanted if name in metrics}
    return result


def _per_relation(scores: np.ndarray, gold: np.ndarray, names: list[str], threshold: float) -> dict[str, Any]:
    """A row for each relation that has a fact, the most frequent first."""
    facts = gold.sum(0)
    return {
        names[column]: {
            "facts": int(facts[column]),
            "average_precision": Ranking.of(scores[:, column], gold[:, column]).average_precision,
            **at_threshold(scores[:, column], gold[:, column], threshold),
        }
        for column in np.argsort(-facts, kind="stable")
        if facts[column]
    }
