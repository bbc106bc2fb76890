"""Training a few-shot model on a corpus, or briefly on a user's examples."""

import copy
import hashlib
import logging
from typing import Any

from hfre.data.episodes.pool import Pool
from hfre.data.episodes.splits import divide, require_two_examples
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


def _summary(pool: Pool) -> dict[str, Any]:
    content = repr([(record.text, t.relation, t.head.span, t.tail.span) for record, t in pool.examples])
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    return {"relations": len(pool.relations), "examples": len(pool.examples), "digest": digest}


def _report_long_entities(model: FewShotTripleModel, pool: Pool) -> None:
    """Also refuses, before training starts, an example that the encoder cannot hold."""
    runner = Runner(model, "fp32")
    rows, pairs = runner.crop(pool.examples)
    if count := runner.count_too_wide(pairs):
        log.warning("%d training entities have over %d words, and cannot be found.", count, model.config.max_span_words)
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
    pool, dev_pool, test_pool = divide(data, dev, test, format, settings.splits)
    for scored, count in ((dev_pool, 1), (test_pool, EPISODES)):
        if scored is not None:  # too few examples should fail now, not after training
            list(scored.episodes(count, *episode_size(scored)))
    dev_pool = dev_pool.keep(dev_pool.relations, _DEV_ROWS)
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
    for name in options.keys() & {"method", "encoder", "mixed_layer", "signed", "without", "splits"}:
        raise InputError(f"Fine-tuning keeps the model as it is built, and uses every example. Leave out {name!r}.")
    steps = {} if "epochs" in options else {"steps": 40}
    config = model.config
    own = {"method": config.method, "encoder": model.backbone.config.name_or_path, "mixed_layer": config.mixed_layer}
    same_relations = {"disguise": False, "unlearn": 0.0}  # those two serve relations that training does not see
    defaults = (
        own | same_relations | {"ways": 8, "shots": 4, "rounds": 1, "muon": False, "encoder_dropout": 0.1} | steps
    )
    settings = FewShotSettings.from_keywords(defaults | options)
    pool = Pool(examples, "the examples")
    require_two_examples(pool)
    begin(settings)
    tuned = copy.deepcopy(model).float().requires_grad_()
    tuned.config.fine_tuned = True
    tuned.origin = None  # the example vectors that were saved there do not suit the new weights
    settings.fill(learning_rate=default_rate(model) / 3)
    settings.prefer_device(str(model.device))
    train(FewShotRecipe(tuned, pool, None, settings), settings, _summary(pool))
    return tuned.to(model.device)
