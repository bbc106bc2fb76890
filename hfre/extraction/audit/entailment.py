"""A judge that has learnt from no distant label: a language-inference model, asked whether a sentence says its fact."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch
from scipy.special import expit, logit
from transformers import AutoModelForSequenceClassification

from hfre.data.bags.table import Instance
from hfre.errors import InputError
from hfre.nn.backbone import load_tokenizer, max_pieces
from hfre.nn.cpu import LeanKernels, side_by_side
from hfre.nn.devices import Precision, pick_dtype, to_device
from hfre.parallel import shared_map
from hfre.pretrained import NO_REMOTE_CODE, loading
from hfre.processing.batching import length_batches, unbatched

SUGGESTED_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
_CONTEXT = 400  # characters read on each side of an entity
# A relation's name is a verb, as in `works_for`, or a noun, as in `nationality`. Each suits one of these.
_CLAIMS = "{head} {relation} {tail}.", "{head}'s {relation} is {tail}."
# Both judges are overconfident, and a claim made from a relation's name reads worse than those that NLI models know.
_TEMPERATURE, _LENIENCY = 3.0, 1.0


def _last_part(relation: str) -> str:
    return relation if " " in relation else re.split(r"[/:#]", relation.rstrip("/"))[-1]


def is_code(relation: str) -> bool:
    return re.fullmatch(r"[A-Za-z]*[\W\d_]*\d|[\W_]*", _last_part(relation)) is not None


def in_words(relation: str) -> str:
    """The words of a name such as `works_for`, `worksFor` or `/people/person/place_of_birth`."""
    if is_code(relation):
        raise InputError(f"--entailment reads the relations' names, and {relation!r} is a code. Name them in words.")
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", _last_part(relation)).lower().split())


def questions(instance: Instance, relation: str) -> list[tuple[str, str]]:
    """A premise and a claim for each way to say the fact. Corpora such as NYT-10 join a name's words by underscores."""
    text, head_start, head_end, tail_start, tail_end = instance[:5]
    first, second, third, last = sorted(instance[1:5])
    start, end = max(0, first - _CONTEXT), last + _CONTEXT
    cut = third - second > 2 * _CONTEXT  # or the model's window would end before the later entity
    premise = f"{text[start : second + _CONTEXT]} … {text[third - _CONTEXT : end]}" if cut else text[start:end]
    parts = {"head": text[head_start:head_end], "relation": in_words(relation), "tail": text[tail_start:tail_end]}
    return [(premise.replace("_", " "), claim.format(**parts).replace("_", " ")) for claim in _CLAIMS]


def pooled(right: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """One probability, from the audit's that each label is `right` and the log-odds that it is `stated`."""
    return expit((logit(right.clip(1e-9, 1 - 1e-9)) + stated) / _TEMPERATURE + _LENIENCY)


class Entailment:
    def __init__(self, name: str, device: torch.device, precision: Precision = "auto") -> None:
        with loading(name, "entailment model") as name:
            model = AutoModelForSequenceClassification.from_pretrained(
                name, dtype=pick_dtype(precision, device), **NO_REMOTE_CODE
            )
        labels = [label for _, label in sorted(model.config.id2label.items())]
        self.entails = torch.tensor([label.lower().startswith("entail") for label in labels], device=device)
        if self.entails.sum() != 1 or self.entails.all():
            raise InputError(f"{name} has no label `entailment`. Give an NLI model, such as {SUGGESTED_MODEL}.")
        self.model, self.tokenizer = model.to(device).eval(), load_tokenizer(name)

    def stated(self, instances: Sequence[Instance], relations: Sequence[str]) -> np.ndarray:
        """The log-odds that each instance's text states its relation. Every process must call it."""
        device, asked = self.model.device, list(chain.from_iterable(map(questions, instances, relations)))
        characters = [len(premise) + len(claim) for premise, claim in asked]
        batches = length_batches(characters, 4096 if device.type == "cpu" else 65_536)
        answers = shared_map(
            lambda batch: self._answer([asked[row] for row in batch]),
            batches,
            "Reading",
            partial(side_by_side, device=device),
        )
        return np.array(unbatched(batches, answers), float).reshape(-1, len(_CLAIMS)).mean(1)

    @torch.inference_mode()
    def _answer(self, asked: list[tuple[str, str]]) -> np.ndarray:
        longest = max_pieces(self.model.config)
        inputs = self.tokenizer(
            asked, padding=True, truncation=True, max_length=longest, split_special_tokens=True, return_tensors="pt"
        )
        with LeanKernels():
            logits = self.model(**to_device(inputs, self.model.device)).logits.float()
        return (logits[:, self.entails][:, 0] - logits[:, ~self.entails].logsumexp(1)).cpu().numpy()
