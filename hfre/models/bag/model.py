"""Any sentence encoder under any bag head."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, initialization
from transformers.utils import ModelOutput

from hfre.data.bags.ragged import groups
from hfre.data.bags.table import Instance
from hfre.errors import InputError
from hfre.files import PathLike
from hfre.hub.checkpoint import without_local_paths
from hfre.models.bag.config import WORD_ENCODERS, BagRelationConfig
from hfre.models.bag.heads import AtLeastOneHead, AttentionHead, Head, PassageHead, Reading
from hfre.models.bag.repair_heads import AdversarialHead, DcreHead
from hfre.models.pairs import PairModel
from hfre.nn.backbone import build_backbone, load_backbone, load_tokenizer, max_pieces, set_dropout
from hfre.nn.cpu import LeanKernels, side_by_side
from hfre.nn.devices import Precision, autocast, to_device
from hfre.nn.segments import Segments
from hfre.nn.sentence_encoders import ConvolutionalEncoder, MarkerEncoder, RecurrentEncoder, WordInputs
from hfre.processing.bags import MARKERS, BagCollator
from hfre.processing.pair_tokens import PairTokens
from hfre.processing.vocabulary import build_vocabulary
from hfre.records import NA

HEADS = {
    "mil": AtLeastOneHead,
    "att": AttentionHead,
    "avg": Head,
    "passage": PassageHead,
    "dcre": DcreHead,
    "adversarial": AdversarialHead,
}
MARKER_SOURCES = "[]{}"  # each marker starts as a copy of a bracket, which the encoder already understands
POOLING_BUDGET = 2**22  # numbers at once, where each relation's attention gives every relation a logit

Encoder = ConvolutionalEncoder | RecurrentEncoder | MarkerEncoder
Keep = Callable[[Reading], Sequence[Tensor]]


@dataclass
class BagOutput(ModelOutput):
    """`logits` [bags, relations] are the logarithms of the scores."""

    loss: Tensor | None = None
    logits: Tensor | None = None


class BagRelationModel(PairModel):
    config_class = BagRelationConfig
    accepts_loss_kwargs = False

    def __init__(self, config: BagRelationConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = _encoder(config, backbone)
        self.head = HEADS[config.head](config, self.encoder.width)
        if config.encoder_dropout is not None:
            set_dropout(self.encoder, config.encoder_dropout)
        self.post_init()

    @classmethod
    def from_encoder(
        cls,
        name: PathLike,
        relations: Iterable[str],
        *,
        texts: Iterable[str] = (),
        vectors: PathLike | None = None,
        **options: Any,
    ) -> Self:
        """An untrained model for `relations`, on a Hub encoder or on `pcnn`, `cnn`, `rnn` or `birnn`.

        Those four take their vocabulary from `texts`, and from `vectors`, a GloVe or word2vec file.
        `options`, such as `head`, are fields of `BagRelationConfig`.
        """
        name, relations = str(name), list(relations)
        labels = dict(enumerate(relations if NA in relations else [NA, *relations]))
        options |= {"encoder": without_local_paths(name), "id2label": labels}
        if name in WORD_ENCODERS:
            return cls._from_words(texts, vectors, options)
        if vectors is not None:
            raise InputError(f"The encoder {name!r} has vectors of its own. Drop --vectors, or use --encoder pcnn.")
        return cls._from_backbone(name, options)

    @classmethod
    def _from_words(cls, texts: Iterable[str], vectors: PathLike | None, options: dict[str, Any]) -> Self:
        if not (texts := list(texts)) and vectors is None:
            raise InputError(f"The encoder {options['encoder']!r} needs a vocabulary. Pass `texts` or `vectors`.")
        tokenizer, found = build_vocabulary(texts, vectors)
        if found:
            known = torch.from_numpy(np.stack(list(found.values())))
            options["word_size"] = known.shape[1]
        model = cls(BagRelationConfig(vocab_size=len(tokenizer), **options))
        model.tokenizer = tokenizer
        if found:
            with torch.no_grad():
                model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids(list(found))] = known
        return model

    @classmethod
    def _from_backbone(cls, name: str, options: dict[str, Any]) -> Self:
        backbone, tokenizer = load_backbone(name), load_tokenizer(name)
        sources = [tokenizer.encode(f" {source}", add_special_tokens=False)[-1] for source in MARKER_SOURCES]
        tokenizer.add_tokens(MARKERS, special_tokens=True)
        backbone.resize_token_embeddings(max(len(tokenizer), backbone.config.vocab_size), mean_resizing=False)
        with torch.no_grad():
            table = backbone.get_input_embeddings().weight
            table[tokenizer.convert_tokens_to_ids(MARKERS)] = table[sources]

        # Left out, the attention's implementation would be reset.
        defaults = {"dropout": 0.1, "attn_implementation": backbone.config._attn_implementation}
        config = BagRelationConfig(text_config=backbone.config, **defaults | options)
        config.max_length = min(config.max_length, max_pieces(backbone.config))
        config.passage_length = min(max(config.passage_length, config.max_length), max_pieces(backbone.config))
        model = cls(config, backbone)
        model.tokenizer = tokenizer
        return model

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):  # distances start as large as GloVe's vectors, or they are drowned
            initialization.normal_(module.weight, std=0.1 if module is self.get_input_embeddings() else 0.7)
        elif isinstance(module, nn.Conv1d):
            initialization.xavier_uniform_(module.weight)
            initialization.zeros_(module.bias)
        elif isinstance(module, nn.GRU):
            for weight in module.parameters():
                initialization.uniform_(weight, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        elif isinstance(module, nn.Linear):
            initialization.normal_(module.weight, std=0.02)
            if module.bias is not None:  # each sigmoid starts near its base rate
                initialization.constant_(module.bias, -math.log(module.out_features) * self.head.sigmoid)
        elif isinstance(module, AttentionHead):
            initialization.ones_(module.diagonal)

    def get_input_embeddings(self) -> nn.Embedding:
        encoder = self.encoder
        return encoder.backbone.get_input_embeddings() if isinstance(encoder, MarkerEncoder) else encoder.inputs.words

    @property
    def collator(self) -> BagCollator:
        return BagCollator(self.required_tokenizer(), self.config)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        spans: Tensor,
        bag_sizes: Tensor,
        distances: Tensor | None = None,
        piece_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **repairs: Tensor,
    ) -> BagOutput:
        """Takes what `collator` makes.

        `bag_sizes` [bags] counts each bag's rows, and `spans` [rows, 4] places their entities. `labels` are relation
        numbers, [bags] or [bags, most labels] padded with -100. `repairs` go to the loss of `dcre` or `adversarial`.
        """
        optional = {"distances": distances, "piece_ids": piece_ids}
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask, "spans": spans}
        inputs |= {name: tensor for name, tensor in optional.items() if tensor is not None}
        reading, bags = self._read(inputs), Segments.of(bag_sizes, len(spans))
        if self.training and isinstance(self.head, AtLeastOneHead) and _has_dropout(self.encoder):
            with self._inference():
                reading = reading._replace(keys=self._read(inputs).keys)
        with torch.autocast(input_ids.device.type, enabled=False):
            loss = None if labels is None else self.head.loss(reading, bags, labels.view(len(labels), -1), **repairs)
            return BagOutput(loss=loss, logits=self.head.log_scores(reading.logits, reading.keys, bags))

    def score(
        self, instances: Sequence[Instance], sizes: np.ndarray | None = None, precision: Precision = "auto"
    ) -> np.ndarray:
        if not len(instances):
            return np.zeros((0, self.config.num_labels), np.float32)
        sizes = np.ones(len(instances), int) if sizes is None else np.asarray(sizes)
        return self.score_tokens(self.collator.tokenize(instances), sizes, precision)

    def score_tokens(self, tokens: PairTokens, sizes: np.ndarray, precision: Precision = "auto") -> np.ndarray:
        """`score` for what `collator.tokenize` has prepared."""
        rows, sizes = self.collator.rows(tokens, sizes)
        logits, keys = self.read_rows(rows, lambda reading: (reading.logits, reading.keys), precision)
        scores = []
        for bags, own in groups(sizes, POOLING_BUDGET // self.config.num_labels**2):
            segments = Segments.of(torch.from_numpy(sizes[bags]), own.stop - own.start)
            scores.append(self.head.log_scores(logits[own], keys[own], segments).exp())
        return torch.cat(scores).numpy()

    def read_rows(self, rows: PairTokens, keep: Keep, precision: Precision = "auto") -> list[Tensor]:
        """Encode `rows` in chunks, and return what `keep` takes from their readings: on the CPU, and in order."""
        budget = 2**16 if self.device.type == "cuda" else 1024 if self.config.is_transformer else 2**14
        collator = self.collator
        chunks = collator.chunks(rows, budget)

        def read(chunk: np.ndarray) -> Sequence[Tensor]:
            with torch.no_grad(), autocast(precision, self.device), LeanKernels():
                return keep(self._read(to_device(collator.tensors(rows.take(chunk)), self.device)))

        with self._inference():
            kept = list(side_by_side(read, chunks, self.device))
        order = torch.from_numpy(np.concatenate(chunks).argsort())
        return [torch.cat(parts).cpu().index_select(0, order) for parts in zip(*kept, strict=True)]

    def _read(self, inputs: dict[str, Tensor]) -> Reading:
        vectors = self.encoder(**inputs).to(self.head.classifier.weight.dtype)
        with torch.autocast(
            vectors.device.type, enabled=False
        ):  # heads are small, and gain nothing from less precision
            return self.head.read(vectors, inputs["attention_mask"])

    @contextmanager
    def _inference(self) -> Iterator[None]:
        training = self.training
        try:
            with torch.no_grad():
                self.eval()
                yield
        finally:
            self.train(training)


def _has_dropout(module: nn.Module) -> bool:
    return any(isinstance(part, nn.Dropout) and part.p > 0 for part in module.modules())


def _encoder(config: BagRelationConfig, backbone: PreTrainedModel | None) -> Encoder:
    if config.is_transformer:
        return MarkerEncoder(backbone or build_backbone(config.text_config), pooled=config.head != "passage")
    inputs = WordInputs(config.vocab_size, config.word_size, config.position_size, config.max_distance)
    if config.is_convolutional:
        return ConvolutionalEncoder(
            inputs, config.hidden_size, config.filter_widths, 3 if config.encoder == "pcnn" else 1
        )
    return RecurrentEncoder(inputs, config.hidden_size, 2 if config.encoder == "birnn" else 1)
