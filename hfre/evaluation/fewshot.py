"""Scoring a few-shot model on episodes. Each sentence is encoded once, however many episodes it is in."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from hfre.data.bags.ragged import starts_of
from hfre.data.episodes.pool import Episode, Pool
from hfre.data.episodes.splits import read_splits
from hfre.errors import InputError
from hfre.metrics.triples import Key, triple_scores
from hfre.models.fewshot.decoding import resolve
from hfre.models.fewshot.inference import Found, Runner
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.models.fewshot.tensors import Sentences, Support
from hfre.nn.devices import Precision
from hfre.parallel import shared_map
from hfre.processing.batching import pad

EPISODES = 3000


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
        self.rows, self.pairs = runner.crop([pool.examples[position] for position in self.needed])

        batches = runner.batches(self.rows)
        asked = np.isin(self.needed, self.queries)
        encoded = shared_map(lambda batch: self._encode(batch, asked[batch]), batches, "Encoding", runner.map)
        order = np.concatenate(batches)
        self.states, summaries, vectors = (torch.cat(part).to(runner.device) for part in zip(*encoded, strict=True))
        self.summaries, self.vectors = summaries[order.argsort()], vectors[order.argsort()]
        self.lengths = np.array([len(words) for words in self.rows]) * asked
        self.starts = starts_of(self.lengths[order])[order.argsort()]

    def _encode(self, batch: np.ndarray, asked: np.ndarray) -> tuple[torch.Tensor, ...]:
        sentences = self.runner.encode([self.rows[row] for row in batch])
        vectors = self.runner.describe(sentences, self.pairs[batch])
        states = sentences.words[sentences.mask & torch.from_numpy(asked).to(sentences.mask)[:, None]]
        return states.cpu(), sentences.summary.cpu().clone(), vectors.cpu()

    def groups(self) -> list[range]:
        """The episodes that are scored together."""
        size = max(1, self.runner.budget // 16 // self.queries.shape[1])
        return [range(start, min(start + size, len(self.episodes))) for start in range(0, len(self.episodes), size)]

    def inputs(self, group: range, shots: np.ndarray | None = None) -> tuple[np.ndarray, Sentences, Support]:
        """The group's queries, as rows and as states, and the support of each: its first `shots` [episodes, ways]."""
        device, per_episode = self.runner.device, self.queries.shape[1]
        support = self.needed.searchsorted(self.support[group])
        used = np.ones(support.shape, bool) if shots is None else np.arange(support.shape[2]) < shots[..., None]
        kept = self.runner.model.head.summarise(self.vectors[support], torch.from_numpy(used).to(device))
        rows = self.needed.searchsorted(self.queries[group]).ravel()
        index, mask = pad([range(self.starts[row], self.starts[row] + self.lengths[row]) for row in rows])
        sentences = Sentences(self.states[index.to(device)], mask.to(device), self.summaries[rows])
        return rows, sentences, Support(*(part.repeat_interleave(per_episode, 0) for part in kept))

    def answers(self, floor: float, most: int) -> list[Answer]:
        answer = partial(self._answer, floor=floor, most=most)
        done = shared_map(answer, self.groups(), "Scoring episodes", self.runner.map)
        return [answer for answers in done for answer in answers]

    def _answer(self, group: range, floor: float, most: int) -> list[Answer]:
        (rows, sentences, support), per_episode = self.inputs(group), self.queries.shape[1]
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


def _as_text(text: str, triples: Iterable[Any]) -> list[Key]:
    """For the more lenient match that some papers use, in which any mention with the same words is right."""
    return [(h and text[slice(*h)].lower(), relation, t and text[slice(*t)].lower()) for h, relation, t in triples]


def _scores(answers: Sequence[Answer], found: Sequence[Sequence[Found]]) -> dict[str, float]:
    predicted = [[triple.key for triple in triples] for triples in found]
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
    rate = {"false_alarm_rate": sum(alarms) / len(alarms)} if alarms else {}
    return _scores(answers, found) | rate | {"threshold": threshold}


def evaluate_fewshot(
    model: FewShotTripleModel,
    data: Any,
    *,
    splits: str | None = None,
    part: Literal["train", "dev", "test"] = "test",
    ways: int = 5,
    shots: int = 5,
    episodes: int = EPISODES,
    unrelated: float = 0.0,
    threshold: float | None = None,
    seed: int = 0,
    precision: Precision = "auto",
    format: str | None = None,
) -> dict[str, float]:
    """Scores over seeded episodes with one query per relation, drawn from the `part` of `splits`.

    `unrelated` is the share of queries that come from relations outside the episode, in whole queries and at least
    one. With some, or with a `threshold`, triples are emitted as `extract` emits them; otherwise each query gets its
    best one.
    """
    if not 0 <= unrelated <= 0.9:
        raise InputError(f"--unrelated is {unrelated}. It is a share of the queries, from 0 to 0.9.")
    if splits is None and part != "test":
        raise InputError("--part names a part of a split. Add --splits FILE:NAME.")
    pool = data if isinstance(data, Pool) else Pool.read(data, format)
    pool = pool if splits is None else pool.keep(read_splits(splits)[part])
    outside = max(round(ways * unrelated / (1 - unrelated)), int(unrelated > 0))
    drawn = list(pool.episodes(episodes, ways, shots, unrelated=outside, seed=seed))
    scorer = EpisodeScorer(Runner(model, precision), pool, drawn)
    if threshold is None and not unrelated:
        return closed_scores(scorer.answers(floor=0, most=1))
    threshold = model.config.threshold if threshold is None else threshold
    return open_scores(scorer.answers(threshold, most=64), threshold)
