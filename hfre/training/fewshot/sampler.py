"""Training episodes in which every sentence is a query, with the others as its support.

One encoding then serves both roles, where the papers encode the support again for a handful of queries.
"""

import random

import numpy as np
import torch

from hfre.data.episodes import augment
from hfre.data.episodes.pool import Pool
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.processing.batching import pad
from hfre.records import Record, Triple
from hfre.training.recipe import Batch

# Shares of an episode's sentences.
_RENAMED, _ENLISTED, _JOINED, _BURIED, _NEGATIVES = 0.15, 0.05, 0.1, 0.02, 0.06
_FEWER_SHOTS = 0.25
_REVERSED_RELATIONS, _MASKED_PIECES = 0.25, 0.05


class EpisodeSampler:
    """Makes the batch of an episode from its seed: `ways` relations with `shots` examples and one more each."""

    def __init__(
        self, pool: Pool, model: FewShotTripleModel, ways: int, shots: int, augment: bool, disguise: bool = False
    ) -> None:
        self.pool, self.shots, self.augment, self.disguise = pool, shots, augment, disguise
        assert model.tokenizer is not None
        self.mask_id, self.special_ids = model.tokenizer.mask_token_id, torch.tensor(model.tokenizer.all_special_ids)
        self.ways = min(ways, len(pool.relations))
        self.words, self.window, self.limit = model.word_encoder, model.window, model.longest_input
        self.negatives = [record for record in pool.records if record.is_negative]
        # A text that the data lists under several relations holds them all.
        self.triples: dict[str, list[Triple]] = {}
        for record, triple in pool.examples:
            self.triples.setdefault(record.text, []).append(triple)
        sizes = np.array([len(pool.by_relation[relation]) for relation in pool.relations])
        weights = np.minimum(sizes, np.quantile(sizes, 0.75))  # so that one huge relation is not in every episode
        self.weights = weights / weights.sum()

    def __call__(self, seed: int) -> Batch:
        rng = random.Random(seed)
        chosen = np.random.default_rng(seed).choice(len(self.weights), self.ways, replace=False, p=self.weights)
        relations = [self.pool.relations[index] for index in chosen]
        rows = []  # each with the text that it came from
        for relation in relations:
            positions = self.pool.by_relation[relation]
            for position in rng.sample(positions, min(self.shots + 1, len(positions))):
                record = self._record(position)
                rows.append((self._vary(record, relations, rng) if self.augment else record, record.text))
        share = round(len(rows) * _NEGATIVES)
        negatives = rng.sample(self.negatives, min(share, len(self.negatives)))
        if self.augment:
            negatives += [augment.mere_meeting(self._any(rng.choice(relations), rng), rng) for _ in range(share)]
        rows += [(Record(record.text, []), record.text) for record in negatives]
        batch = self._collate(rows, relations, np.random.default_rng(seed))
        return self._disguised(batch, np.random.default_rng([seed, 1])) if self.disguise else batch

    def _disguised(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """Some relations run backwards and some pieces are hidden, so that only the examples say what to find."""
        labels, pieces = batch["labels"], batch["input_ids"]
        backwards = torch.from_numpy(rng.random(self.ways) < _REVERSED_RELATIONS)[labels[..., :1]]
        labels = torch.where(backwards, labels[..., [0, 3, 4, 1, 2]], labels)
        if self.mask_id is not None:
            hidden = torch.from_numpy(rng.random(pieces.shape) < _MASKED_PIECES) & ~torch.isin(pieces, self.special_ids)
            pieces = pieces.masked_fill(hidden, self.mask_id)
        return batch | {"input_ids": pieces, "labels": labels, "example_pairs": labels[:, 0, 1:].clamp(min=0)}

    def _record(self, position: int) -> Record:
        record, triple = self.pool.examples[position]
        return Record(record.text, [triple, *(other for other in self.triples[record.text] if other is not triple)])

    def _any(self, relation: str, rng: random.Random) -> Triple:
        return self.pool.examples[rng.choice(self.pool.by_relation[relation])].triple

    def _vary(self, record: Record, relations: list[str], rng: random.Random) -> Record:
        relation, original = record.triples[0].relation, record  # type: ignore[index]
        if rng.random() < _RENAMED:
            donor = self._any(relation, rng)
            for role in ("head", "tail"):
                record = augment.rename(record, role, getattr(donor, role).text)
        if rng.random() < _ENLISTED:
            role = rng.choice(["head", "tail"])
            names = [getattr(self._any(relation, rng), role).text for _ in range(rng.randint(1, 3))]
            record = augment.enlist(record, role, names)
        if rng.random() < _JOINED:
            partner = relation if rng.random() < 0.4 else rng.choice(relations)
            other = self._record(rng.choice(self.pool.by_relation[partner]))
            if len(record.text) + len(other.text) < 2.5 * self.window:  # in characters, well within a window
                record = augment.join(record, other, rng)
        elif rng.random() < _BURIED:
            record = augment.bury(record, rng.choice(self.pool.records), rng)
        return record if len(record.text) < max(len(original.text), 3 * self.window) else original

    def _collate(self, rows: list[tuple[Record, str]], relations: list[str], rng: np.random.Generator) -> Batch:
        number = {relation: index for index, relation in enumerate(relations)}
        cropped = []
        for (record, origin), words in zip(rows, self.words.split([record.text for record, _ in rows]), strict=True):
            triples = [triple for triple in record.triples or () if triple.relation in number]
            if not words:
                continue
            words = words.around(triples[0], self.window, self.limit) if triples else next(words.windows(self.window))
            inside = [triple for triple in triples if words.holds(triple.head) and words.holds(triple.tail)]
            cropped.append((words, [[number[triple.relation], *words.pair(triple)] for triple in inside], origin))
        texts, labelled, origins = zip(*cropped, strict=True)

        labels = pad([[value for triple in row for value in triple] for row in labelled], -1)[0].view(len(texts), -1, 5)
        support_rows, real = pad([np.flatnonzero(labels[:, 0, 0] == index) for index in number.values()])
        source = torch.from_numpy(np.unique(origins, return_inverse=True)[1])
        usable = real & (source[support_rows] != source[:, None, None])
        # A query must not see itself. Its own relation then has one example fewer, so all give one up.
        shots = np.full(usable.shape[:2], self.shots)
        if self.augment:
            shots = np.where(
                rng.random(shots.shape) < _FEWER_SHOTS, rng.integers(1, self.shots + 1, shots.shape), shots
            )
        rank = torch.from_numpy(rng.random(usable.shape)).masked_fill(~usable, 2).argsort(-1).argsort(-1)
        return self.words.collate(texts) | {
            "example_pairs": labels[:, 0, 1:].clamp(min=0),
            "support_rows": support_rows,
            "support_mask": usable & (rank < torch.from_numpy(shots)[..., None]),
            "labels": labels,
        }
