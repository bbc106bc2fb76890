"""Training a `BagRelationModel` on distant labels."""

import logging
from functools import partial
from typing import Any

from hfre.data import read_label_map
from hfre.data.bags.splits import BagSplits
from hfre.evaluation.bags import evaluate_bags
from hfre.files import expanded
from hfre.models.bag.model import BagRelationModel
from hfre.training.bags.adversarial import AdversarialRecipe
from hfre.training.bags.dcre import DcreRecipe
from hfre.training.bags.recipe import BagRecipe
from hfre.training.bags.settings import BagSettings, encoder_for
from hfre.training.loop import begin, train

log = logging.getLogger(__name__)

RECIPES: dict[str | None, type[BagRecipe]] = {"dcre": DcreRecipe, "adversarial": AdversarialRecipe}


def train_bags(
    data: Any, *, dev: Any = None, test: Any = None, format: str | None = None, **options: Any
) -> BagRelationModel:
    """Train on `data`: files, a Dataset or records. `options` are the fields of `BagSettings`.

    `dev` chooses the checkpoint and the threshold; without it, a tenth of the training pairs do. `test` is scored
    once at the end, and its pairs are removed from training. The scores are in `model.config.training`.
    """
    settings = BagSettings.from_keywords(options)
    begin(settings)
    splits = BagSplits.read(data, dev, test, format, _declared(settings.relations or []))
    texts = [instance.text for instance in splits.train.instances]
    if settings.encoder is None:
        settings.encoder = encoder_for(texts)
        log.info("The encoder is %s. To choose another, use --encoder.", settings.encoder)
    model = BagRelationModel.from_encoder(
        settings.encoder, splits.train.relations, texts=texts, **settings.model_options()
    )
    model.config.affirmative_relations = splits.train.affirmative_relations
    recipe = RECIPES.get(settings.head, BagRecipe)(model, splits, settings)
    score_test = None if test is None else partial(evaluate_bags, model, splits.test, precision=settings.precision)
    train(recipe, settings, splits.summary(), score_test)
    return model


def _declared(relations: list[str]) -> list[str]:
    if len(relations) == 1 and expanded(relations[0]).is_file():
        numbers = read_label_map(relations[0])
        return sorted(numbers, key=numbers.__getitem__)
    return relations
