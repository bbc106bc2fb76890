from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
import torchcrf
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from hfre.errors import InputError
from hfre.models.base import HfreModel
from hfre.models.fewshot.config import FewShotTripleConfig
from hfre.models.fewshot.mpe import MpeHead
from hfre.models.fewshot.span import SpanHead
from hfre.models.fewshot.tensors import Sentences, take
from hfre.nn.backbone import build_backbone, load_backbone, load_tokenizer, max_pieces, read_states
from hfre.processing.batching import length_batches
from hfre.processing.words import SHAPES, WordEncoder

_CPU_TRAINING_PIECES = 640


@dataclass
class FewShotTripleOutput(ModelOutput):
    """`logits` [batch, candidates, relations] score the candidate `pairs` [batch, candidates, 4]."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    pairs: Tensor | None = None


class FewShotTripleModel(HfreModel):
    """Finds triples of relations that it was not trained on, from a few examples of each.

    To run it on text, use `hfre.Extractor.from_examples(examples, model=...)`.
    """

    config_class = FewShotTripleConfig

    def __init__(self, config: FewShotTripleConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or build_backbone(config.text_config)
        if config.mixed_layer and config.mixed_layer not in range(layers := self.backbone.config.num_hidden_layers):
            raise InputError(f"--mixed-layer is {config.mixed_layer}. This encoder allows from 0 to {layers - 1}.")
        hidden, width = self.backbone.config.hidden_size, self.backbone.get_input_embeddings().embedding_dim
        # Many encoders lower-case their input, and capitals are the plainest sign of a name.
        self.shapes = nn.Embedding(SHAPES, width) if config.method == "span" else None
        self.head = (SpanHead if config.method == "span" else MpeHead)(config, hidden)
        self.post_init()

    @classmethod
    def from_encoder(cls, name: str, **options: Any) -> Self:
        """An untrained model over a pre-trained Hub encoder. `options` are fields of `FewShotTripleConfig`."""
        backbone = load_backbone(name)
        attention = backbone.config._attn_implementation  # the outer config would reset it
        options.setdefault("bounded_likeness", True)
        model = cls(
            FewShotTripleConfig(text_config=backbone.config, attn_implementation=attention, **options), backbone
        )
        model.tokenizer = load_tokenizer(name)
        return model

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            init.normal_(module.weight, std=0.5 * module.in_features**-0.5)
            if module.bias is not None:
                init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding | torchcrf.CRF):
            for parameter in module.parameters():
                init.zeros_(parameter)

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    @cached_property
    def word_encoder(self) -> WordEncoder:
        return WordEncoder(self.required_tokenizer())

    @property
    def longest_input(self) -> int:
        """The most word pieces that the encoder can read at once."""
        return max_pieces(self.backbone.config) - self.word_encoder.overhead

    @property
    def window(self) -> int:
        return min(self.config.window, self.longest_input)

    def encode(
        self, input_ids: Tensor, attention_mask: Tensor, shape_ids: Tensor, word_index: Tensor, word_mask: Tensor
    ) -> Sentences:
        """One state per word, from the tensors of `WordEncoder.collate`."""
        states = self.read(input_ids, attention_mask, shape_ids)
        return Sentences(take(states, word_index), word_mask, states[:, 0])

    def read(self, input_ids: Tensor, attention_mask: Tensor, shape_ids: Tensor) -> Tensor:
        """The encoder's states [batch, pieces, hidden]."""
        embeddings = self.get_input_embeddings()(input_ids)
        if self.shapes is not None:
            embeddings = embeddings + self.shapes(shape_ids)
        if self.training and embeddings.is_cpu:
            return self._run_without_padding(embeddings, attention_mask)
        return self._run(embeddings, attention_mask)

    def _run(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        return read_states(self.backbone, self.config.mixed_layer, inputs_embeds=embeddings, attention_mask=mask)

    def _run_without_padding(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        """A CPU gains by running rows of like length together, each group cut to its longest."""
        lengths, groups = mask.sum(1).numpy(), []
        batches = length_batches(lengths, _CPU_TRAINING_PIECES)
        order = torch.from_numpy(np.concatenate(batches))
        for rows, own in zip(batches, embeddings.index_select(0, order).split(list(map(len, batches))), strict=True):
            length = lengths[rows].max()
            states = self._run(own[:, :length], mask[rows, :length])
            groups.append(F.pad(states, (0, 0, 0, mask.shape[1] - length)))
        return torch.cat(groups).index_select(0, order.argsort())

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        shape_ids: Tensor,
        word_index: Tensor,
        word_mask: Tensor,
        example_pairs: Tensor,
        support_rows: Tensor,
        support_mask: Tensor,
        pairs: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> FewShotTripleOutput:
        """Score an episode in which every row is a query, and rows serve as each other's examples.

        A pair is four word indices: the first and last word of the head, then of the tail.

        Args:
            example_pairs: [batch, 4], the pair that each row shows when it serves as an example.
            support_rows: [relations, shots], the rows that are each relation's examples.
            support_mask: [batch, relations, shots], the examples that each query may use.
            pairs: [batch, pairs, 4] to classify given spans; without it the model finds them.
            labels: [batch, triples, 5], a relation and a pair, padded with -1.
        """
        sentences = self.encode(input_ids, attention_mask, shape_ids, word_index, word_mask)
        examples = self.head.describe(sentences, example_pairs[:, None])[:, 0]
        support = self.head.summarise(examples[support_rows][None], support_mask)
        found = self.head(sentences, support, labels, pairs)
        return FewShotTripleOutput(found.loss, found.logits, found.pairs)
