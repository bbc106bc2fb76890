"""A user's examples, encoded once and kept."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import permutations

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from hfre.data.episodes.pool import Example
from hfre.data.io.spellings import Spellings
from hfre.data.spans.passages import sentences_of
from hfre.errors import InputError
from hfre.models.fewshot.decoding import Agreement
from hfre.models.fewshot.inference import Runner
from hfre.models.fewshot.tensors import Support
from hfre.nn.int8 import Int8Backbone
from hfre.records import NA, Record, Triple

log = logging.getLogger(__name__)

_ROUNDING, _INT8_ROUNDING = 0.03, 0.15  # the share by which bf16 and int8 may move a vector


class ExampleSet:
    """`examples` are the labelled pairs of `records`, NA ones too, and `vectors` [examples, size] describe them.

    Stored `vectors` save encoding the examples again.
    """

    def __init__(
        self, runner: Runner, records: Sequence[Record], symmetric: Collection[str] = (), vectors: Tensor | None = None
    ) -> None:
        self.runner, self.records = runner, list(records)
        respell = Spellings(triple.relation for record in self.records for triple in record.triples or ())
        self.symmetric = sorted(set(map(respell, symmetric)))
        self.sentences = [
            replace(sentence, triples=[self.oriented(triple) for triple in sentence.triples])
            for record in self.records
            for _, sentence in sentences_of(record)
            if sentence.triples is not None
        ]
        self.examples = [Example(sentence, triple) for sentence in self.sentences for triple in sentence.triples or ()]
        self.relations = sorted({triple.relation for _, triple in self.examples} - {NA})
        if not self.relations:
            raise InputError("The examples hold no triple. Give at least one row with text, head, relation and tail.")
        if unknown := [name for name in self.symmetric if name not in self.relations]:
            raise InputError(
                f"{unknown[0]!r} is declared symmetric, but the relations are {', '.join(self.relations)}."
            )
        number = {name: index for index, name in enumerate(self.relations)}
        self.labels = torch.tensor(
            [number.get(triple.relation, -1) for _, triple in self.examples], device=runner.device
        )
        self.vectors = self.describe(self.examples) if vectors is None else vectors.to(runner.device)
        used = torch.ones_like(self.labels, dtype=torch.bool)
        fields = zip(*(self._summary(relation, used) for relation in number.values()), strict=True)
        self.support = Support(*(pad_sequence(list(field), True)[None] for field in fields))
        self.agreements = self._agreements(number)

    def oriented(self, triple: Triple) -> Triple:
        """A symmetric relation always runs in text order, so that its examples look alike."""
        if triple.relation in self.symmetric and triple.tail.start < triple.head.start:
            return triple.reversed()
        return triple

    def describe(self, examples: Sequence[Example]) -> Tensor:
        runner = self.runner
        rows, pairs = runner.crop(examples)
        if count := runner.count_too_wide(pairs):
            widest = runner.model.config.max_span_words
            log.warning("%d example entities have over %d words. Ones so long are only found if given.", count, widest)
        return torch.stack(runner.in_batches(rows, lambda batch, encoded: runner.describe(encoded, pairs[batch])))

    def is_stale(self) -> bool:
        """Whether stored vectors differ from the runner's by more than its rounding, to judge by the first."""
        fresh = self.describe(self.examples[:1])[0].float()
        rounding = _INT8_ROUNDING if isinstance(self.runner.model.backbone, Int8Backbone) else _ROUNDING
        return bool((fresh - self.vectors[0]).norm() > rounding * fresh.norm())

    def support_without(self, text: str) -> Support:
        """What the model matches against, were the examples in the sentence `text` left out."""
        used = torch.tensor([sentence.text != text for sentence, _ in self.examples], device=self.labels.device)
        support = Support(*(field.clone() for field in self.support))
        for relation in set(self.labels[~used].tolist()) - {-1}:
            for field, own in zip(support, self._summary(relation, used), strict=True):
                field[0, relation, : len(own)] = own
        return support

    def likeness(self, vectors: Tensor) -> Tensor:
        """[..., relations]: the cosine of each of `vectors` [..., size] to the relation's nearest example."""
        cosines = F.normalize(vectors, dim=-1) @ F.normalize(self.vectors[self.labels >= 0], dim=-1).T
        nearest = cosines.new_zeros(*cosines.shape[:-1], len(self.relations))
        labels = self.labels[self.labels >= 0].expand_as(cosines)
        return nearest.scatter_reduce(-1, labels, cosines, "amax", include_self=False)

    def _summary(self, relation: int, used: Tensor) -> list[Tensor]:
        """One relation's part of each field of a `Support`, from the examples that `used` [examples] marks."""
        own = self.labels == relation
        summary = self.runner.model.head.summarise(self.vectors[own][None, None], used[own][None, None])
        return [field[0, 0] for field in summary]

    def _agreements(self, number: dict[str, int]) -> set[Agreement]:
        """The relations that some example gives to one pair at once."""
        by_pair: dict[object, list[Triple]] = {}
        for sentence, triple in self.examples:
            if triple.relation != NA:
                by_pair.setdefault((sentence.text, frozenset((triple.head.span, triple.tail.span))), []).append(triple)
        return {
            (number[one.relation], number[other.relation], one.head.span != other.head.span)
            for triples in by_pair.values()
            for one, other in permutations(triples, 2)
        }
