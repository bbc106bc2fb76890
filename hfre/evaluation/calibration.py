"""Setting a few-shot model's blend and threshold on relations that it was not trained on."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hfre.data.episodes.pool import Episode, Pool
from hfre.evaluation.fewshot import Answer, EpisodeScorer, closed_scores, open_scores
from hfre.metrics.triples import threshold_curve
from hfre.models.fewshot.decoding import LOWEST_THRESHOLD, resolve
from hfre.models.fewshot.inference import Runner
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.models.fewshot.span import SpanHead
from hfre.nn.devices import Precision
from hfre.parallel import shared_map

_FALSE_ALARMS = 0.12
_FEWER_SHOTS = 0.3  # the share of relations that get fewer examples, so that the blend suits any number
_CAUTION = 0.3  # divided by the number of relations: a few of them say little of the rest


def calibrate(
    model: FewShotTripleModel, pool: Pool, episodes: Sequence[Episode], precision: Precision
) -> dict[str, float]:
    """Change `model` to suit the development `episodes`, and return its threshold with its scores on them."""
    scorer = EpisodeScorer(Runner(model, precision), pool, episodes)
    if isinstance(model.head, SpanHead):
        judged = shared_map(lambda group: _judged_clues(scorer, group), scorer.groups(), own_map=scorer.runner.map)
        clues, right, sizes = (torch.cat(part) for part in zip(*judged, strict=True))
        model.head.blend.fit(clues, right, sizes, _CAUTION / len(pool.relations))
    answers = scorer.answers(floor=0, most=8)
    model.config.threshold = choose_threshold(answers)
    real_text = open_scores(answers, model.config.threshold)
    shared = {name: real_text[name] for name in ("false_alarm_rate", "threshold") if name in real_text}
    return closed_scores(answers) | {"open_triple_f1": real_text["triple_f1"]} | shared


def _judged_clues(scorer: EpisodeScorer, group: range) -> tuple[Tensor, Tensor, Tensor]:
    """The clues [count, clue] of the group's candidates, whether each is its query's triple, and each query's count."""
    rng, most = np.random.default_rng(group.start), scorer.support.shape[2]
    size = len(group), scorer.support.shape[1]
    shots = np.where(rng.random(size) < _FEWER_SHOTS, rng.integers(1, most + 1, size), most)
    rows, sentences, support = scorer.inputs(group, shots)
    found = scorer.runner.candidates(sentences, support)
    assert found.clues is not None
    named = [
        [name == scorer.pool.examples[query].triple.relation for name in scorer.episodes[episode].relations]
        for episode in group
        for query in scorer.queries[episode]
    ]
    pairs = found.pairs.cpu()
    right = (pairs == scorer.pairs[rows, None]).all(-1)[..., None] & torch.tensor(named)[:, None]
    possible = pairs[..., 0] >= 0
    return found.clues.cpu()[possible].flatten(0, 1), right[possible].flatten(), possible.sum(1) * right.shape[-1]


def choose_threshold(answers: Sequence[Answer]) -> float:
    """Half the threshold with the best F1, raised if need be until few unrelated queries get a triple.

    Sentences hold more true triples than are labelled, and F1 counts those as mistakes, so its own best is too high.
    """
    judged = [
        (found.score, found.key in answer.gold)
        for answer in answers
        for found in resolve(answer.found, LOWEST_THRESHOLD)
    ]
    if not any(right for _, right in judged):
        return 0.5
    scores, right = zip(*judged, strict=True)
    curve = threshold_curve(scores, right, sum(len(answer.gold) for answer in answers))
    alarms = [answer.found[0].score if answer.found else 0 for answer in answers if not answer.gold]
    quiet = np.quantile(alarms, 1 - _FALSE_ALARMS) if alarms else 0
    return float(max(curve["threshold"][curve["f1"].argmax()] / 2, min(quiet, 0.9)))
