"""The one object that turns text into triples, with any hfre model."""

import copy
import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch

from hfre.data import Source, read_records
from hfre.data.given_pairs import as_instances, read_pairs
from hfre.data.io.facts import read_entities
from hfre.data.spans.names import NameMatcher
from hfre.errors import InputError, require_fraction, warn_of_unknown
from hfre.extraction.documents import as_documents, find_in_documents, with_triples
from hfre.extraction.examples import storage
from hfre.extraction.examples.example_set import ExampleSet
from hfre.extraction.examples.finder import ExampleFinder
from hfre.extraction.examples.review import Review, keys, leave_one_out
from hfre.extraction.onnx import with_int8_backbone
from hfre.extraction.pairs import PairFinder
from hfre.files import PathLike
from hfre.hub import write_card
from hfre.hub.checkpoint import whole_checkpoint
from hfre.hub.upload import upload_saved
from hfre.metrics.triples import triple_scores
from hfre.models import FewShotTripleModel, HfreModel, load_model
from hfre.models.fewshot.bundled import BUNDLED
from hfre.models.fewshot.inference import Runner
from hfre.nn.devices import InferencePrecision, Precision
from hfre.parallel import is_main_process
from hfre.records import NA, Record, Records, Triple, as_names

log = logging.getLogger(__name__)

Device = str | torch.device | None


class Extractor:
    """Make one with `from_examples` if you have a few examples of each relation, or `from_pretrained` if you have
    a trained bag model, a factor graph or a saved extractor.

    Args:
        model: A checkpoint's folder or Hub name, or a loaded model.
        examples: For a few-shot model: a path, a Dataset or a list of records.
        symmetric: The relations among the examples that hold both ways, such as `married_to`.
        entities: Names, or a file of them. Where a text brings no mentions, only these are candidates.
        ner: For a bag model or a factor graph: the Hub model that finds names when none are given.
        device: By default the GPU, if there is one.
        precision: `auto` is the fastest of fp32, bf16 and fp16 here. `int8` is faster still on a CPU.
    """

    def __init__(
        self,
        model: PathLike | HfreModel,
        examples: Source | None = None,
        *,
        symmetric: Collection[str] = (),
        entities: Any = None,
        ner: str | None = None,
        device: Device = None,
        precision: InferencePrecision = "auto",
    ) -> None:
        records = None if examples is None else _read_examples(examples)  # first, so that a bad file fails at once
        self.model, self._int8 = load_model(model, device), precision == "int8"
        self.precision: Precision = "auto" if precision == "int8" else precision
        self.threshold: float = self.model.config.threshold
        self.finder: ExampleFinder | PairFinder
        if not isinstance(self.model, FewShotTripleModel):
            if examples is not None or symmetric:
                raise InputError("This model knows its own relations and takes no examples. Leave them out.")
            self.finder = PairFinder(self._running_model(), entities=entities, ner=ner, precision=self.precision)
            return
        if ner is not None:
            raise InputError("A few-shot model finds its own entities. Leave out --ner, or give --entities.")
        self.names = None if entities is None else NameMatcher(read_entities(entities))
        runner = Runner(self._running_model(), self.precision)
        if records is not None:
            self._learn(runner, records, as_names(symmetric))
        elif saved := storage.load_examples(runner, self.names):
            self.finder, self.threshold = saved
            if symmetric:
                self.add_examples([], symmetric)
        else:
            raise InputError(
                "A few-shot model needs examples of your relations: add --examples FILE, "
                'or call hfre.Extractor.from_examples("examples.csv", model=...).'
            )

    @classmethod
    def from_examples(cls, examples: Source, model: PathLike | HfreModel | None = None, **options: Any) -> Self:
        """Extract the relations that `examples` show, with no training. Without `model`, the bundled one is used."""
        return cls(BUNDLED if model is None else model, examples, **options)

    @classmethod
    def from_pretrained(cls, model: PathLike | HfreModel, **options: Any) -> Self:
        """Load a saved extractor, a bag model or a factor graph, from a folder or the Hub."""
        return cls(model, **options)

    @property
    def relations(self) -> list[str]:
        if isinstance(self.finder, ExampleFinder):
            return self.finder.examples.relations
        return [name for name in self.model.relations if name != NA]

    @property
    def symmetric(self) -> list[str]:
        return self.finder.examples.symmetric if isinstance(self.finder, ExampleFinder) else []

    @property
    def examples(self) -> list[Record]:
        return self.finder.examples.records if isinstance(self.finder, ExampleFinder) else []

    def extract(self, texts: Any, threshold: float | None = None, top_k: int | None = None) -> Records:
        """One record for each text, in order, with at most `top_k` triples that score `threshold` or more, best first.

        `texts` are strings, records or dicts, or a Dataset. A `pathlib.Path` is read as a file or a folder.
        """
        return Records(self.stream(texts, threshold, top_k))

    def stream(self, texts: Any, threshold: float | None = None, top_k: int | None = None) -> Iterator[Record]:
        """As `extract`, but reading and yielding a little at a time, so that memory does not grow with the input."""
        options: dict[str, Any] = {"wary": threshold is None} if isinstance(self.finder, PairFinder) else {}
        threshold = self.threshold if threshold is None else threshold
        require_fraction("The threshold", threshold)
        if top_k is not None and top_k < 1:
            raise InputError(f"--top-k is {top_k}. It must be at least 1.")
        find = partial(self.finder.find, threshold=threshold, top_k=top_k, **options)
        return find_in_documents(as_documents(texts), find, top_k, self.finder.matcher)

    def classify(self, pairs: Any) -> Records:
        """For each `{"text", "head", "tail"}`, a record with one triple for every relation, best first."""
        if not (examples := read_pairs(pairs)):
            return Records()
        if isinstance(self.finder, ExampleFinder):
            relations, scores = self.relations, self.finder.classify(examples).tolist()
        else:
            relations = self.model.relations
            scores = self.finder.model.score(as_instances(examples), precision=self.precision).tolist()
        return Records(
            with_triples(
                record, [Triple(t.head, name, t.tail, score) for name, score in zip(relations, row, strict=True)]
            )
            for (record, t), row in zip(examples, scores, strict=True)
        )

    def evaluate(self, data: Source, threshold: float | None = None, format: str | None = None) -> dict[str, float]:
        """Precision, recall and F1 of what `extract` finds in labelled texts, whose mentions it does not see."""
        read = read_records(data, format=format, relations=self.relations)
        records = [record for record in read if record.triples is not None]
        if not records:
            raise InputError("There is no labelled text to score. Each row needs text, head, relation and tail.")
        known = {NA, *self.relations}
        unknown = Counter(t.relation for record in records for t in record.triples or () if t.relation not in known)
        warn_of_unknown(unknown, "triples are not scored")
        found = self.stream([Record(record.text) for record in records], threshold)
        orient = self.finder.examples.oriented if isinstance(self.finder, ExampleFinder) else lambda triple: triple
        gold = [[orient(t) for t in record.triples or () if t.relation in known] for record in records]
        return triple_scores([keys(record.triples) for record in found], [keys(triples) for triples in gold])

    def add_examples(self, examples: Source, symmetric: Collection[str] = ()) -> None:
        """Add examples of new relations, or of those it has. A record that says nothing new is passed over."""
        known = self._examples("add_examples")
        held = {label for record in known.records for label in _labels(record)}
        records = list(known.records)
        for record in _read_examples(examples, known.relations):
            if not _labels(record) <= held:
                records.append(record)
                held |= _labels(record)
        self._learn(known.runner, records, [*known.symmetric, *as_names(symmetric)])

    def remove_relation(self, relation: str) -> None:
        known = self._examples("remove_relation")
        if relation not in known.relations:
            raise InputError(f"There is no relation {relation!r}. There are: {', '.join(known.relations)}.")
        kept = [(record, [t for t in record.triples or () if t.relation != relation]) for record in known.records]
        records = [replace(record, triples=triples) for record, triples in kept if triples or not record.triples]
        self._learn(known.runner, records, set(known.symmetric) - {relation})

    def review(self) -> Review:
        """Estimate quality by leave-one-out, and name the examples that look mislabelled."""
        examples = self._examples("review")
        if self.model.config.fine_tuned:
            raise InputError("A fine-tuned model has seen its examples, so they cannot judge it. Review before tuning.")
        return leave_one_out(examples, self.threshold)

    def calibrate(self, precision: float) -> float:
        """Set, and return, a threshold at which leave-one-out reaches `precision` with the most recall."""
        self.threshold = self.review().threshold_for(precision)
        return self.threshold

    def fine_tune(self, **options: Any) -> None:
        """Train a copy of the model briefly on the examples, for text far from Wikipedia's.

        `options` are those of `hfre.train_fewshot`, such as `steps` and `seed`.
        """
        from hfre.training.fewshot.train import fine_tune

        known = self._examples("fine_tune")
        self.model = fine_tune(self.model, known.sentences, **options)
        self._learn(Runner(self._running_model(), self.precision), known.records, known.symmetric)

    def save_pretrained(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write a self-contained folder: the model, the threshold, and the examples with their vectors."""
        if not is_main_process():
            return
        if self.finder.matcher is not None:
            log.warning("The list of entities is not saved. Give it again when you load the extractor.")
        with whole_checkpoint(folder, overwrite) as scratch:
            if isinstance(self.finder, ExampleFinder):
                self.model.save_pretrained(scratch)
                storage.save_examples(self.finder, self.threshold, scratch)
            else:
                saved = copy.copy(self.model)  # the model may be the caller's
                saved.config = copy.copy(saved.config)
                saved.config.threshold = float(self.threshold)
                saved.save_pretrained(scratch)
            write_card(scratch, Path(folder))

    def push_to_hub(self, repo_id: str, **options: Any) -> str | None:
        """Upload what `save_pretrained` writes, examples included. The repository is private unless `private=False`."""
        return upload_saved(self.save_pretrained, repo_id, **options)

    def _running_model(self) -> Any:
        return with_int8_backbone(self.model) if self._int8 else self.model

    def _learn(self, runner: Runner, records: Sequence[Record], symmetric: Collection[str]) -> None:
        self.finder = ExampleFinder(ExampleSet(runner, records, symmetric), self.names)

    def _examples(self, method: str) -> ExampleSet:
        if not isinstance(self.finder, ExampleFinder):
            raise InputError(
                f"`{method}` needs an extractor made from examples. This model was trained on its relations."
            )
        return self.finder.examples


def _read_examples(source: Source, relations: Sequence[str] = ()) -> list[Record]:
    records = list(read_records(source, relations=relations, strict=True))
    labelled = [record for record in records if record.triples or record.is_negative]
    if skipped := len(records) - len(labelled):
        log.warning("%d of the examples have no label and are not used.", skipped)
    return labelled


def _labels(record: Record) -> set[object]:
    """What an example says: each triple and, by its text alone, that there are no others."""
    labels: set[object] = {(record.text, triple.key) for triple in record.triples or ()}
    return labels | {record.text} if record.complete else labels
