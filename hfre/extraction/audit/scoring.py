"""From records and a model to scored records."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import expit

from hfre.data import Source, check_output, read_records, write_records
from hfre.data.bags.table import Bags
from hfre.errors import InputError, commonest, require_fraction, warn_of_unknown
from hfre.evaluation.bags import shared_score
from hfre.extraction.audit.entailment import Entailment, is_code, pooled
from hfre.extraction.audit.result import Audit
from hfre.extraction.audit.second_opinion import held_out_logits
from hfre.extraction.audit.verdicts import Judge, verdicts
from hfre.files import PathLike, expanded
from hfre.models import load_model
from hfre.models.pairs import PairModel
from hfre.nn.devices import Precision
from hfre.parallel import is_main_process
from hfre.records import NA, Record, Triple

_NEVER = -1e4  # a logit


def audit(
    model: PathLike | PairModel,
    data: Source,
    *,
    threshold: float = 0.5,
    entailment: str | None = None,
    out: PathLike | None = None,
    clean: PathLike | None = None,
    relabel: bool = False,
    review: PathLike | None = None,
    format: str | None = None,
    overwrite: bool = False,
    device: str | None = None,
    precision: Precision = "auto",
) -> Audit:
    """Score each label of `data` by its own sentence. It may be the very data that `model` was trained on.

    Each triple gets `score`, the probability that its text supports its relation. Below `threshold` it is `noisy`,
    and `suggested` is the most probable other relation. `out`, `clean` and `review` are files for the records, for
    `Audit.cleaned` and for `Audit.for_review`. Under `accelerate launch`, every process must make the call.

    `entailment` names an NLI model, which also asks whether each text says its fact in so many words.
    """
    require_fraction("--threshold", threshold)
    if relabel and clean is None:
        raise InputError("--relabel changes the cleaned data. Add --clean FILE.")
    _check_outputs([path for path in (out, clean, review) if path is not None], overwrite)
    judge = load_model(model, device)
    if not isinstance(judge, PairModel):
        raise InputError("A few-shot model cannot audit. Train one with `hfre train bags` or `train factor-graph`.")
    reader = None if entailment is None else Entailment(entailment, judge.device, precision)
    records = Audit(_unscored(record) for record in read_records(data, format=format, relations=judge.relations))
    _score(judge, reader, records, threshold, precision)
    for path, make in ((out, records.copy), (clean, lambda: records.cleaned(relabel)), (review, records.for_review)):
        if path is not None and is_main_process():
            write_records(make(), path, overwrite=overwrite)
    return records


def _check_outputs(paths: list[PathLike], overwrite: bool) -> None:
    if len({expanded(path).resolve() for path in paths}) < len(paths):
        raise InputError("--out, --clean and --review hold different things. Give each a file of its own.")
    for path in paths:
        check_output(path, overwrite)


def _unscored(record: Record) -> Record:
    fresh = [Triple(triple.head, triple.relation, triple.tail, noisy=False) for triple in record.triples or ()]
    return replace(record, triples=None if record.triples is None else fresh)


def _score(
    model: PairModel, reader: Entailment | None, records: list[Record], threshold: float, precision: Precision
) -> None:
    bags, relations = Bags.from_records(records), model.relations
    triples = [(records[row].triples or [])[place] for row, place, _ in bags.links.tolist()]
    known = _known(triples, relations)
    triples = [triple for triple, is_known in zip(triples, known, strict=True) if is_known]
    columns = {relation: column for column, relation in enumerate(relations)}
    given = np.column_stack([bags.links[known, 2], [columns[triple.relation] for triple in triples]])
    distinct, place = np.unique(given, axis=0, return_inverse=True)
    instances, labels = distinct.T
    facts = labels != columns[NA]
    if reader is not None:  # first, since it refuses some names
        texts = [bags.instances[index] for index in instances[facts]]
        stated = reader.stated(texts, [relations[label] for label in labels[facts]])
    scores, others = _weigh(model, bags, instances, labels, precision)
    if reader is not None:
        others[facts & (scores > 0.5)] = columns[NA]  # if such a label is flagged, it is for not being stated
        scores[facts] = pooled(scores[facts].astype(float), stated)
        # A suggestion becomes a fact under --relabel, so it must be stated too.
        sayable = np.array([relation != NA and not is_code(relation) for relation in relations])
        asked = np.flatnonzero((scores < threshold) & sayable[others])
        stated = reader.stated([bags.instances[i] for i in instances[asked]], [relations[i] for i in others[asked]])
        others[asked[stated < 0]] = columns[NA]
        cleared = (stated < 0) & ~facts[asked]
        scores[asked[cleared]] = expit(-stated[cleared])
    for triple, score, other in zip(triples, scores[place].tolist(), others[place].tolist(), strict=True):
        triple.score, triple.noisy = score, score < threshold
        triple.suggested = relations[other] if triple.noisy else None


def _known(triples: list[Triple], relations: list[str]) -> np.ndarray:
    """A mask of the triples whose relation the model has."""
    if not triples:
        raise InputError("The data holds no triple to audit. Give labelled records, such as `hfre align` writes.")
    names = set(relations)
    unknown = Counter(triple.relation for triple in triples if triple.relation not in names)
    if unknown.total() == len(triples):
        raise InputError(f"The model has none of the data's relations ({commonest(unknown)}). Train one on this data.")
    warn_of_unknown(unknown, "triples get no score")
    return np.array([triple.relation in names for triple in triples])


def _weigh(
    model: PairModel, bags: Bags, instances: np.ndarray, labels: np.ndarray, precision: Precision
) -> tuple[np.ndarray, np.ndarray]:
    """The `verdicts` on `labels`, each of which is given to one of the `instances` of `bags`."""
    na, taught = model.relations.index(NA), (model.config.training or {}).get("data", {})
    logits = np.log(shared_score(model, bags.instances, precision=precision)[instances].clip(1e-30))
    if taught.get("na_pairs") == 0 and len(model.relations) > 2 and na not in labels:
        logits[:, na] = _NEVER  # what such a model leaves to NA is its doubt among the relations

    targets = np.zeros((len(bags.instances), logits.shape[1]), bool)
    targets[instances, labels] = True
    targets[bags.labels[bags.bag_of, bags.relations.index(NA)], na] = (
        True  # also the negatives that a complete record implies
    )
    own = Judge.fit(logits, labels, doubt=0.3)
    second = Judge.fit(held_out_logits(bags, targets)[instances], labels, doubt=0.5).completed_by(
        own, targets.sum(0) > 0
    )
    size = len(targets) / (len(targets) + taught.get("sentences", len(targets)))
    pairs = np.bincount(np.unique(np.column_stack([bags.bag_of[instances], labels]), axis=0)[:, 1])
    return verdicts(own, second, labels, size, pairs[labels], na)
