"""Scoring a few-shot model on episodes. Each sentence is encoded once, however many episodes it is in."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from hfre.data.episodes.pool import Episode, Pool
from hfre.data.episodes.splits import read_splits
from hfre.errors import InputError
from hfre.metrics.triples import Key, threshold_curve, triple_scores
from hfre.models.fewshot.decoding import resolve
from hfre.models.fewshot.inference import Found, Runner
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.models.fewshot.tensors import Sentences, Support
from hfre.nn.devices import Precision
from hfre.parallel import shared_map
from hfre.processing.batching import pad

_LOWEST_THRESHOLD = 0.05
_FALSE_ALARMS = 0.12


class Answer(NamedTuple):
    episode: int
    text: str
    gold: set[Key]
    found: list[Found]
    right_given_spans: bool


class EpisodeScorer:
    """Holds the word states and the example vector of every sentence in the episodes."""

    def __init__(self, runner: Runner, pool: Pool, episodes: Sequence[Episode]) -> None:
        self.runner, self.pool, self.episodes = runner, pool, episodes
        self.support = np.array([episode.support for episode in episodes])
        self.queries = np.array([episode.queries for episode in episodes])
        self.needed = np.union1d(self.support, self.queries)
        examples = [pool.examples[position] for position in self.needed]
        self.rows = runner.crop(examples)
        self.pairs = torch.tensor([words.pair(triple) for words, (_, triple) in zip(self.rows, examples, strict=True)])

        batches = runner.batches(self.rows)
        asked = np.isin(self.needed, self.queries)
        encoded = shared_map(lambda batch: self._encode(batch, asked[batch]), batches, "Encoding")
        order = np.concatenate(batches)
        self.states, summaries, vectors = (torch.cat(part).to(runner.device) for part in zip(*encoded, strict=True))
        self.summaries, self.vectors = summaries[order.argsort()], vectors[order.argsort()]
        self.lengths = np.array([len(words) for words in self.rows]) * asked
        self.starts = (np.cumsum(self.lengths[order]) - self.lengths[order])[order.argsort()]

    def _encode(self, batch: np.ndarray, asked: np.ndarray) -> tuple[torch.Tensor, ...]:
        sentences = self.runner.encode([self.rows[row] for row in batch])
        vectors = self.runner.describe(sentences, self.pairs[batch])
        states = sentences.words[sentences.mask & torch.from_numpy(asked).to(sentences.mask)[:, None]]
        return states.cpu(), sentences.summary.cpu().clone(), vectors.cpu()

    def answers(self, floor: float, most: int) -> list[Answer]:
        size = max(1, self.runner.budget // 32 // self.queries.shape[1])
        groups = [range(start, min(start + size, len(self.episodes))) for start in range(0, len(self.episodes), size)]
        done = shared_map(lambda group: self._answer(group, floor, most), groups, "Scoring episodes")
        return [answer for answers in done for answer in answers]

    def _answer(self, group: range, floor: float, most: int) -> list[Answer]:
        device, per_episode = self.runner.device, self.queries.shape[1]
        examples = self.vectors[self.needed.searchsorted(self.support[group])]
        kept = self.runner.model.head.summarise(
            examples, torch.ones(examples.shape[:3], dtype=torch.bool, device=device)
        )
        support = Support(*(part.repeat_interleave(per_episode, 0) for part in kept))
        rows = self.needed.searchsorted(self.queries[group]).ravel()
        index, mask = pad([range(self.starts[row], self.starts[row] + self.lengths[row]) for row in rows])
        sentences = Sentences(self.states[index.to(device)], mask.to(device), self.summaries[rows])

        found = self.runner.best(*self.runner.score(sentences, support), [self.rows[row] for row in rows], floor, most)
        named = self.runner.score(sentences, support, self.pairs[rows, None])[0][:, 0].argmax(-1).tolist()
        answers = []
        for at, row in enumerate(rows):
            episode = group[at // per_episode]
            relations, (record, asked) = self.episodes[episode].relations, self.pool.examples[self.needed[row]]
            triples = [triple for triple in record.triples or () if triple.relation in relations]
            gold: set[Key] = {(t.head.span, relations.index(t.relation), t.tail.span) for t in triples}
            answers.append(Answer(episode, record.text, gold, found[at], relations[named[at]] == asked.relation))
        return answers


def _key(found: Found) -> Key:
    return found.head, found.relation, found.tail


def _as_text(text: str, triples: Iterable[Any]) -> list[Key]:
    """For the more lenient match that some papers use, in which any mention with the same words is right."""
    return [(h and text[slice(*h)].lower(), relation, t and text[slice(*t)].lower()) for h, relation, t in triples]


def _scores(answers: Sequence[Answer], found: Sequence[Sequence[Found]]) -> dict[str, float]:
    predicted = [[_key(triple) for triple in triples] for triples in found]
    scores = triple_scores(predicted, [answer.gold for answer in answers], [answer.episode for answer in answers])
    accuracy = np.mean([answer.right_given_spans for answer in answers if answer.gold])
    by_text = triple_scores(
        [_as_text(answer.text, keys) for answer, keys in zip(answers, predicted, strict=True)],
        [_as_text(answer.text, answer.gold) for answer in answers],
    )
    return scores | {
        "triple_f1_by_text": by_text["triple_f1"],
        "accuracy_given_spans": float(accuracy),
        "queries": len(answers),
    }


def closed_scores(answers: Sequence[Answer]) -> dict[str, float]:
    """The papers' protocol: each query is known to hold a triple, and gets its best candidate."""
    related = [answer for answer in answers if answer.gold]
    return _scores(related, [answer.found[:1] for answer in related])


def open_scores(answers: Sequence[Answer], threshold: float) -> dict[str, float]:
    """As on real text: each query gets every triple from the threshold up, and some queries hold none."""
    found = [resolve(answer.found, threshold) for answer in answers]
    alarms = [bool(triples) for triples, answer in zip(found, answers, strict=True) if not answer.gold]
    return _scores(answers, found) | {"false_alarm_rate": sum(alarms) / max(len(alarms), 1), "threshold": threshold}


def choose_threshold(answers: Sequence[Answer]) -> float:
    """Half the threshold with the best F1, raised if need be until few unrelated queries get a triple.

    Sentences hold more true triples than are labelled, and F1 counts those as mistakes, so its own best is too high.
    """
    judged = [
        (found.score, _key(found) in answer.gold)
        for answer in answers
        for found in resolve(answer.found, _LOWEST_THRESHOLD)
    ]
    if not any(right for _, right in judged):
        return 0.5
    scores, right = zip(*judged, strict=True)
    curve = threshold_curve(scores, right, sum(len(answer.gold) for answer in answers))
    alarms = [answer.found[0].score if answer.found else 0 for answer in answers if not answer.gold]
    quiet = np.quantile(alarms, 1 - _FALSE_ALARMS) if alarms else 0
    return float(max(curve["threshold"][curve["f1"].argmax()] / 2, min(quiet, 0.9)))


def _overconfidence(answers: Sequence[Answer]) -> float:
    """What to take off the logits for the best candidates' mean score to be the share of them that are right."""
    best = [(answer.found[0].score, _key(answer.found[0]) in answer.gold) for answer in answers if answer.found]
    logits = torch.tensor([score for score, _ in best], dtype=torch.float64).logit(1e-7)
    share = (sum(right for _, right in best) + 1) / (len(best) + 2)
    shifts = torch.linspace(-10, 10, 401)
    return float(shifts[((logits - shifts[:, None]).sigmoid().mean(1) - share).abs().argmin()])


def calibrate(
    model: FewShotTripleModel, pool: Pool, episodes: Sequence[Episode], precision: Precision
) -> dict[str, float]:
    """Set the model's level of "none" and its threshold on development episodes, and return them with its scores."""
    scorer, config = EpisodeScorer(Runner(model, precision), pool, episodes), model.config
    if config.method == "span":
        config.none_level = type(config).none_level  # so that no earlier call shows in this one
        config.none_level += _overconfidence(scorer.answers(floor=0, most=1))
    answers = scorer.answers(floor=0, most=8)
    config.threshold = choose_threshold(answers)
    real_text = open_scores(answers, config.threshold)
    return closed_scores(answers) | {
        "open_triple_f1": real_text["triple_f1"],
        "false_alarm_rate": real_text["false_alarm_rate"],
        "threshold": config.threshold,
        "none_level": config.none_level,
    }


def evaluate_fewshot(
    model: FewShotTripleModel,
    data: Any,
    *,
    splits: str | None = None,
    part: Literal["train", "dev", "test"] = "test",
    ways: int = 5,
    shots: int = 5,
    episodes: int = 3000,
    unrelated: float = 0.0,
    threshold: float | None = None,
    seed: int = 0,
    precision: Precision = "auto",
    format: str | None = None,
) -> dict[str, float]:
    """Scores over seeded episodes with one query per relation, drawn from the `part` of `splits`.

    `unrelated` is the share of queries that come from relations outside the episode. With some, or with a
    `threshold`, triples are emitted as `extract` emits them; otherwise each query gets its best one.
    """
    if not 0 <= unrelated <= 0.9:
        raise InputError(f"--unrelated is {unrelated}. It is a share of the queries, from 0 to 0.9.")
    pool = data if isinstance(data, Pool) else Pool.read(data, format)
    pool = pool if splits is None else pool.keep(read_splits(splits)[part])
    drawn = list(pool.episodes(episodes, ways, shots, unrelated=round(ways * unrelated / (1 - unrelated)), seed=seed))
    scorer = EpisodeScorer(Runner(model, precision), pool, drawn)
    if threshold is None and not unrelated:
        return closed_scores(scorer.answers(floor=0, most=1))
    threshold = model.config.threshold if threshold is None else threshold
    return open_scores(scorer.answers(threshold, most=64), threshold)
