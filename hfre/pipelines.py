"""The `transformers` pipelines `triple-extraction` and `relation-classification`. Importing this registers them."""

import copy
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar, NoReturn

from transformers import AutoModel, Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from hfre.data import read_documents
from hfre.data.io.rows import is_table, memory_rows
from hfre.errors import InputError
from hfre.files import PathLike
from hfre.models import HfreModel, load_model
from hfre.nn.devices import pick_device
from hfre.records import Record

_EXTRACTOR_OPTIONS = ("examples", "symmetric", "entities", "ner", "precision")
_IGNORED = ("batch_size", "num_workers", "local_files_only")  # the extractor sizes its own batches, by their length
_PAIRS_AT_ONCE = 4096


class _ExtractorPipeline(Pipeline):
    """One input gives one result, a list gives a list, and a generator or a dataset gives a lazy iterator.

    The steps work on the whole stream of inputs, since the extractor batches across them.
    """

    _load_tokenizer = _load_processor = _load_feature_extractor = False
    _load_image_processor = _load_video_processor = False
    call_options: ClassVar[tuple[str, ...]]

    def __init__(self, model: HfreModel, device: Any = None, **options: Any) -> None:
        from hfre.extraction.extractor import Extractor  # `import hfre` need not load all of extraction

        own = {name: options.pop(name) for name in _EXTRACTOR_OPTIONS if name in options}
        super().__init__(load_model(model), device=pick_device() if device is None else device, **options)
        self.extractor = Extractor(self.model, **own)
        self.tokenizer = self.model.tokenizer

    def __call__(self, inputs: Any, **options: Any) -> Any:
        options = self._forward_params | self._sanitize_parameters(**options)[1]
        is_single = isinstance(inputs, str | Mapping | Record)
        records = self._forward(self.preprocess([inputs] if is_single else inputs), **options)
        results = map(self.postprocess, records)
        return next(results) if is_single else list(results) if isinstance(inputs, list | tuple) else results

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        for name in options.keys() - {*self.call_options, *_IGNORED}:
            raise InputError(
                f"{self.task} has no option {name!r}. A call takes {', '.join(self.call_options)}; "
                f"`pipeline` also takes {', '.join(_EXTRACTOR_OPTIONS)}."
            )
        return {}, {name: options[name] for name in self.call_options if name in options}, {}

    def preprocess(self, inputs: Any) -> Any:
        """A table stays whole. A column, or a torch dataset that can only be indexed, becomes an iterator."""
        return iter(inputs) if hasattr(inputs, "__getitem__") and not is_table(inputs) else inputs

    def save_pretrained(self, save_directory: PathLike, overwrite: bool = False) -> None:
        """Save the extractor. The inherited method would make the folder demand remote code."""
        self._with_own_threshold().save_pretrained(save_directory, overwrite)

    def push_to_hub(self, repo_id: str, **options: Any) -> str | None:
        return self._with_own_threshold().push_to_hub(repo_id, **options)

    def _with_own_threshold(self) -> Any:
        extractor = copy.copy(self.extractor)
        if (threshold := self._forward_params.get("threshold")) is not None:
            extractor.threshold = threshold
        return extractor


class TripleExtractionPipeline(_ExtractorPipeline):
    """A text gives its triples, best first, as dicts with `head`, `relation`, `tail` and `score`."""

    call_options = ("threshold", "top_k")

    def _forward(self, texts: Any, **options: Any) -> Iterator[Record]:
        return self.extractor.stream(texts, **options)

    def postprocess(self, record: Record) -> list[dict[str, Any]]:
        return [triple.to_dict() for triple in record.triples or ()]


class RelationClassificationPipeline(_ExtractorPipeline):
    """`{"text", "head", "tail"}` gives the relations, best first, as dicts with `label` and `score`."""

    call_options = ("top_k",)

    def _forward(self, pairs: Any, top_k: int | None = None) -> Iterator[Record]:
        if top_k is not None and top_k < 1:
            raise InputError(f"top_k is {top_k}. It must be at least 1.")
        pairs = read_documents(pairs, strict=True) if isinstance(pairs, os.PathLike) else pairs
        pairs = (pair for _, pair in memory_rows(pairs))
        while some := list(islice(pairs, _PAIRS_AT_ONCE)):
            for record in self.extractor.classify(some):
                yield Record(record.text, record.triples and record.triples[:top_k])

    def postprocess(self, record: Record) -> list[dict[str, Any]]:
        return [{"label": triple.relation, "score": triple.score} for triple in record.triples or ()]


class _NoDefault:
    """Stands where transformers unpacks a task's default Hub model, to say why there is none."""

    def __iter__(self) -> NoReturn:
        raise InputError('This pipeline needs a model: a checkpoint, or `model=hfre.models.load_model("bundled")`.')


for _task, _pipeline in (
    ("triple-extraction", TripleExtractionPipeline),
    ("relation-classification", RelationClassificationPipeline),
):
    PIPELINE_REGISTRY.register_pipeline(_task, _pipeline, AutoModel, default={"model": _NoDefault()}, type="text")
