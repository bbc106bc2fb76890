"""What holds for every encoder under every head."""

import numpy as np
import pytest

from tests.bags.models import COMBINATIONS, instance, tiny_bag_model, tiny_bags

pytestmark = pytest.mark.parametrize(("encoder", "head"), COMBINATIONS)


@pytest.fixture
def model(encoder, head, tiny_encoder):
    return tiny_bag_model(encoder, head, tiny_encoder, relations=["sued", "NA", "funds", "left"])


def test_scores_ignore_the_batch_and_the_order_of_bags_and_sentences(model):
    instances = [*tiny_bags().instances[:8], instance("Ines " + "said " * 60 + "Brio", "Ines", "Brio")]
    sizes = np.array([3, 1, 4, 1])
    scores = model.score(instances, sizes, "fp32")
    assert scores.min() >= 0 and scores.max() <= 1 and scores.std(0).max() > 1e-3
    assert model.score(instances[::-1], sizes[::-1].copy(), "fp32")[::-1] == pytest.approx(scores, abs=1e-5)
    for bag, (start, size) in enumerate(zip(sizes.cumsum() - sizes, sizes, strict=True)):
        alone = model(**model.collator([{"instances": instances[start : start + size]}]))
        assert alone.logits.exp()[0].tolist() == pytest.approx(scores[bag], abs=1e-5)
    assert model.score(instances, sizes, "bf16") == pytest.approx(scores, abs=0.06)


def test_scores_ignore_the_order_of_labels(model, encoder, head, tiny_encoder):
    order, bags = [1, 3, 0, 2], tiny_bags(2)
    other = tiny_bag_model(encoder, head, tiny_encoder, relations=[model.relations[column] for column in order])
    by_label = ("head.classifier", "head.queries")
    weights = model.state_dict()
    other.load_state_dict({key: value[order] if key.startswith(by_label) else value for key, value in weights.items()})
    first, second = (each.score(bags.instances, bags.sizes, "fp32") for each in (model, other))
    assert first[:, order] == pytest.approx(second, abs=1e-5)


def test_every_parameter_gets_a_gradient(model):
    instances = tiny_bags().instances
    bags = [{"instances": instances[:9], "labels": ["sued", "left"]}, {"instances": instances[9:30], "labels": ["NA"]}]
    model.train()(**model.collator(bags)).loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()] == []


def test_texts_without_tokens_and_long_texts_are_scored_and_reported(model, caplog):
    instances = [instance("_ \u200b", "_", "\u200b"), instance("said " * 300 + "Ines sued Brio", "Ines", "Brio")]
    assert np.isfinite(model.score(instances[:1])).all() and np.isfinite(model.score(instances)).all()
    assert "1 of 2 texts are longer" in caplog.text
