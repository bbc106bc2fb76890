"""Finding the relations of a set of examples in sentences."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, permutations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hfre.data.episodes.pool import Example
from hfre.data.spans.denial import affirmative_relations, is_denied
from hfre.data.spans.names import NameMatcher
from hfre.extraction.examples.example_set import ExampleSet
from hfre.models.fewshot.decoding import resolve
from hfre.models.fewshot.inference import Found
from hfre.models.fewshot.tensors import Sentences, Support
from hfre.processing.batching import pad
from hfre.processing.words import Words
from hfre.records import NA, Mention, Record, Span, Triple

_PAIRS_AT_ONCE = 256  # all those of 16 mentions: pairs that are scored apart are no rivals
_MOST_PROPOSED = 64  # candidates taken from the pairs that the model finds itself
_MISTAKE_SCORE = 0.1  # from here up, what is found in a fully labelled example and is not in it counts as a negative
_VETO_POWER = 3  # a score is halved when the nearest example is a quarter further than a negative


class _Window(NamedTuple):
    sentence: int
    words: Words
    pairs: list[int]
    """The word indices of the given pairs, four after four."""


class ExampleFinder:
    """Each sentence passes through the encoder once, however many relations and examples there are.

    `matcher` limits the candidates to known entities. `negatives` [count, size] describe pairs that hold no relation: a
    candidate that is more like one of them than like any example of its relation loses its score.
    """

    def __init__(
        self, examples: ExampleSet, matcher: NameMatcher | None = None, negatives: Tensor | None = None
    ) -> None:
        self.examples, self.runner = examples, examples.runner
        # Negatives are learnt from what the model finds by itself: with no negatives, no names and no denials dropped.
        self.negatives = examples.vectors[:0]
        self.matcher: NameMatcher | None = None
        self.affirmative = list[str]()
        self.negatives = self._learn_negatives() if negatives is None else negatives.to(self.runner.device)
        self.matcher = matcher
        self.affirmative = affirmative_relations(
            (triple.relation, sentence.text, triple.head.span, triple.tail.span)
            for sentence, triple in examples.examples
        )

    def find(
        self, sentences: Sequence[Record], threshold: float, top_k: int | None, support: Support | None = None
    ) -> list[list[Triple]]:
        """Each sentence's triples, best first. Where a sentence has mentions, they are the only candidates."""
        texts, size = self.runner.words.split([sentence.text for sentence in sentences]), self.runner.model.window
        given = [
            sentence.mentions or (self.matcher.find(sentence.text) if self.matcher else []) for sentence in sentences
        ]
        by_span: list[dict[Span, Mention]] = [{} for _ in sentences]
        free, bound = list[_Window](), list[_Window]()
        for at, (text, mentions) in enumerate(zip(texts, given, strict=True)):
            for words in chain(text.windows(size), text.lost_sentences(size)):
                inside = {words.span(mention): mention for mention in mentions if words.holds(mention)}
                by_span[at] |= {words.mention(*span).span: mention for span, mention in inside.items()}
                if len(inside) > 1:
                    bound.append(_Window(at, words, [n for head, tail in permutations(inside, 2) for n in head + tail]))
                elif not (mentions or self.matcher):
                    free.append(_Window(at, words, []))

        found: list[list[Found]] = [[] for _ in sentences]
        for windows in (free, bound):
            rows, work = [window.words for window in windows], partial(self._candidates, windows, threshold, support)
            for window, candidates in zip(windows, self.runner.in_batches(rows, work), strict=True):
                found[window.sentence] += candidates
        kept = (resolve(own, threshold, self.examples.agreements) for own in found)
        return [
            list(islice(self._stated(own, sentence.text, known), top_k))
            for sentence, own, known in zip(sentences, kept, by_span, strict=True)
        ]

    def _candidates(
        self, windows: list[_Window], threshold: float, support: Support | None, batch: np.ndarray, encoded: Sentences
    ) -> list[list[Found]]:
        """Those of each window of the `batch`. Either all of `windows` have their pairs given, or none has."""
        _, rows, given = zip(*(windows[row] for row in batch), strict=True)
        parts = pad(given, -1)[0].view(len(rows), -1, 4).split(_PAIRS_AT_ONCE, 1) if given[0] else [None]
        scored = (self.scores(encoded, pairs, support) for pairs in parts)
        most = _PAIRS_AT_ONCE if given[0] else _MOST_PROPOSED
        best = [self.runner.best(*own, rows, threshold, most) for own in scored]
        return [list(chain.from_iterable(own)) for own in zip(*best, strict=True)]

    def scores(self, encoded: Sentences, pairs: Tensor | None, support: Support | None = None) -> tuple[Tensor, Tensor]:
        """Scores [batch, pairs, relations] of the given `pairs` [batch, pairs, 4] or the model's own, and those."""
        scores, pairs = self.runner.score(encoded, support or self.examples.support, pairs)
        if len(self.negatives):
            vectors = self.runner.describe(encoded, pairs.clamp(min=0))
            nearest = (F.normalize(vectors, dim=-1) @ F.normalize(self.negatives, dim=-1).T).amax(-1, keepdim=True)
            ratio = (1 - self.examples.likeness(vectors)) / (1 - nearest).clamp(min=1e-6)
            scores = scores / ratio.clamp(min=1) ** _VETO_POWER
        return scores, pairs

    def classify(self, examples: Sequence[Example], support: Support | None = None) -> Tensor:
        """Scores [examples, relations] of each example's pair. A symmetric relation is scored in text order."""
        rows, pairs = self.runner.crop(examples)
        in_order = torch.where(pairs[:, :1] < pairs[:, 2:3], pairs, pairs.roll(2, 1))
        symmetric = torch.tensor([name in self.examples.symmetric for name in self.examples.relations])
        both = torch.stack([pairs, in_order], 1)
        found = self.runner.in_batches(rows, lambda batch, encoded: self.scores(encoded, both[batch], support)[0])
        scores = torch.stack(found).cpu()
        return torch.where(symmetric, scores[:, 1], scores[:, 0])

    def _stated(self, found: list[Found], text: str, given: dict[Span, Mention]) -> Iterator[Triple]:
        """The triples of `found` that `text` does not deny."""
        for score, relation, *spans in found:
            head, tail = (given.get(span) or Mention(text[slice(*span)], *span) for span in spans if span)
            triple = Triple(head, self.examples.relations[relation], tail, score)
            if not (triple.relation in self.affirmative and is_denied(text, head.span, tail.span)):
                yield self.examples.oriented(triple)

    def _learn_negatives(self) -> Tensor:
        """The pairs labelled NA, and the mistakes that the model makes on the examples."""
        examples = self.examples
        checked = [
            sentence
            for sentence in examples.sentences
            if sentence.complete or (examples.symmetric and any(t.relation == NA for t in sentence.triples or ()))
        ]
        found = self.find([Record(sentence.text) for sentence in checked], _MISTAKE_SCORE, top_k=None)
        mistakes = [
            Example(sentence, mistake)
            for sentence, triples in zip(checked, found, strict=True)
            for triple in triples
            for mistake in self._wrong_readings(sentence, triple)
        ]
        labelled = examples.vectors[examples.labels < 0]
        return torch.cat([labelled, examples.describe(mistakes)]) if mistakes else labelled

    def _wrong_readings(self, sentence: Record, found: Triple) -> list[Triple]:
        """`found`, if the labels rule it out, and its reverse, which would otherwise take its place."""
        readings, labels = [found, found.reversed()], sentence.triples or ()
        wrong = [own for own in readings if not any(_same_place(own, gold) for gold in labels if gold.relation != NA)]
        # A pair labelled NA holds no symmetric relation, whichever way round it was written.
        denied = found.relation in self.examples.symmetric and any(
            _same_place(own, label) for own in readings for label in labels if label.relation == NA
        )
        return wrong if found in wrong and (sentence.complete or denied) else []


def _same_place(one: Triple, other: Triple) -> bool:
    return all(a.start < b.end and b.start < a.end for a, b in ((one.head, other.head), (one.tail, other.tail)))
