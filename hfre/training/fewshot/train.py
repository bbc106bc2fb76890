"""Training a few-shot model on a corpus, or briefly on a user's examples."""

import copy
import hashlib
import logging
import random
from typing import Any

from hfre.data.episodes.pool import Pool
from hfre.data.episodes.splits import read_splits
from hfre.data.held_pairs import HeldPairs, NamedPair
from hfre.errors import InputError
from hfre.evaluation.fewshot import EPISODES, evaluate_fewshot
from hfre.models.fewshot.inference import Runner
from hfre.models.fewshot.model import FewShotTripleModel
from hfre.records import Record
from hfre.training.fewshot.recipe import FewShotRecipe, default_rate, episode_size
from hfre.training.fewshot.settings import FewShotSettings
from hfre.training.loop import begin, train

log = logging.getLogger(__name__)

_DEV_ROWS = 150  # per relation


def _without_pairs_of(test: Pool, pool: Pool) -> Pool:
    held = HeldPairs(NamedPair.of(triple) for _, triple in test.examples)
    kept = [record for record in pool.records if not any(NamedPair.of(t) in held for t in record.triples or ())]
    if removed := len(pool.records) - len(kept):
        log.warning("Removed %d training records whose entity pair is also in the test data.", removed)
    return Pool(kept, pool.name)


def _without_examples_of(dev: Pool, pool: Pool) -> Pool:
    held = {(record.text, triple.relation) for record, triple in dev.examples}
    kept = [r for r in pool.records if held.isdisjoint((r.text, triple.relation) for triple in r.triples or ())]
    if removed := len(pool.records) - len(kept):
        if not any(record.triples for record in kept):
            raise InputError("All the training examples are also in the development data. Leave out --dev.")
        log.warning("Removed %d training records that are also in the development data.", removed)
    return Pool(kept, pool.name)


def _divide(
    data: Any, dev: Any, test: Any, format: str | None, settings: FewShotSettings
) -> tuple[Pool, Pool, Pool | None]:
    """The training, development and test examples."""
    pool = Pool.read(data, format)
    dev_pool, test_pool = (None if source is None else Pool.read(source, format) for source in (dev, test))
    held_out: list[str] = []
    if settings.splits is not None:
        parts = read_splits(settings.splits)
        held_out = parts["dev"] + parts["test"]
        dev_pool = (dev_pool or pool).keep(parts["dev"])
        test_pool = test_pool and test_pool.keep(parts["test"])
        pool.keep(parts["train"])  # refuses data that lacks one of them
    elif dev_pool is None:
        pool = pool if test_pool is None else _without_pairs_of(test_pool, pool)
        if len(pool.relations) < 3:
            raise InputError(
                f"There are {len(pool.relations)} relations in {pool.name}, too few to hold some out. Add --dev FILE. "
                "To extract these relations, no training is needed: hfre extract TEXT --examples FILE."
            )
        largest = sorted(pool.relations, key=lambda name: -len(pool.by_relation[name]))[: len(pool.relations) // 2 + 1]
        held_out = random.Random(0).sample(largest, max(len(pool.relations) // 5, min(2, len(pool.relations) - 2)))
        dev_pool = pool.keep(held_out)
        log.info("Holding out %s for development.", ", ".join(sorted(held_out)))
    pool = pool.keep([relation for relation in pool.relations if relation not in held_out])
    if test_pool is not None:
        pool = _without_pairs_of(test_pool, pool)
    assert dev_pool is not None
    pool = _without_examples_of(dev_pool, pool)
    _require_two_examples(pool)
    for scored, count in ((dev_pool, 1), (test_pool, EPISODES)):
        if scored is not None:  # too few examples should fail now, not after training
            list(scored.episodes(count, *episode_size(scored)))
    return pool, dev_pool.keep(dev_pool.relations, _DEV_ROWS), test_pool


def _require_two_examples(pool: Pool) -> None:
    if all(len(rows) < 2 for rows in pool.by_relation.values()):
        raise InputError(
            f"No training relation in {pool.name} has two examples, so none can learn from another. Add more."
        )


def _summary(pool: Pool) -> dict[str, Any]:
    content = repr([(record.text, t.relation, t.head.span, t.tail.span) for record, t in pool.examples])
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    return {"relations": len(pool.relations), "examples": len(pool.examples), "digest": digest}


def _report_long_entities(model: FewShotTripleModel, pool: Pool) -> None:
    """Also refuses, before training starts, an example that the encoder cannot hold."""
    rows = Runner(model, "fp32").crop(pool.examples)
    pairs = [words.pair(triple) for words, (_, triple) in zip(rows, pool.examples, strict=True)]
    widest = model.config.max_span_words
    if model.config.method == "span" and (count := sum(max(b - a, d - c) >= widest for a, b, c, d in pairs)):
        log.warning("%d training triples have an entity of over %d words, which cannot be found.", count, widest)
    if count := sum(
        not all(map(words.holds, record.mentions)) for words, (record, _) in zip(rows, pool.examples, strict=True)
    ):
        log.warning("%d training examples are cut to %d word pieces, and lose a mention.", count, model.window)


def train_fewshot(
    data: Any, *, dev: Any = None, test: Any = None, format: str | None = None, **options: Any
) -> FewShotTripleModel:
    """Train a model that extracts relations it has never seen, from a few examples of each.

    It needs labelled sentences of many relations, such as FewRel's. Without `dev` or `splits`, a fifth of the
    relations are held out to choose the checkpoint and the threshold. `options` are the fields of `FewShotSettings`.
    """
    settings = FewShotSettings.from_keywords(options)
    begin(settings)
    pool, dev_pool, test_pool = _divide(data, dev, test, format, settings)
    model = FewShotTripleModel.from_encoder(str(settings.encoder), **settings.model_options())
    _report_long_entities(model, pool)
    summary = _summary(pool) | {"dev_digest": _summary(dev_pool)["digest"]}
    log.info("Training on %(examples)d examples of %(relations)d relations.", summary)

    def score_test() -> dict[str, float]:
        assert test_pool is not None
        ways, shots = episode_size(test_pool)
        return evaluate_fewshot(model, test_pool, ways=ways, shots=shots, precision=settings.precision)

    train(FewShotRecipe(model, pool, dev_pool, settings), settings, summary, score_test if test_pool else None)
    return model


def fine_tune(model: FewShotTripleModel, examples: list[Record], **options: Any) -> FewShotTripleModel:
    """A copy of `model` after a few steps on a user's examples. With no development data, the last is kept."""
    steps = {} if "epochs" in options else {"steps": 40}
    config = model.config
    own = {"method": config.method, "encoder": model.backbone.config.name_or_path, "mixed_layer": config.mixed_layer}
    same_relations = {"disguise": False, "unlearn": 0.0}  # those two serve relations that training does not see
    defaults = (
        own | same_relations | {"ways": 8, "shots": 4, "rounds": 1, "muon": False, "encoder_dropout": 0.1} | steps
    )
    settings = FewShotSettings.from_keywords(defaults | options)
    pool = Pool(examples, "the examples")
    _require_two_examples(pool)
    begin(settings)
    tuned = copy.deepcopy(model).float().requires_grad_()
    tuned.config.fine_tuned = True
    tuned.origin = None  # the example vectors that were saved there do not suit the new weights
    settings.fill(learning_rate=default_rate(model) / 3)
    settings.prefer_device(str(model.device))
    train(FewShotRecipe(tuned, pool, None, settings), settings, _summary(pool))
    return tuned.to(model.device)
