"""Hub encoders of other families than BERT's."""

import numpy as np
import pytest
from transformers import AutoConfig, AutoModel, AutoTokenizer

from tests.bags.models import instance, tiny_bag_model, tiny_bags


@pytest.mark.parametrize("family", ["roberta", "distilbert", "deberta-v2", "modernbert"])
def test_each_family_trains_ignores_padding_and_reloads(family, tiny_encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=0, max_position_embeddings=66, **sizes
    )
    AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    tokenizer.save_pretrained(tmp_path / "encoder")
    model = tiny_bag_model("transformer", "mil", tmp_path / "encoder")

    instances = [tiny_bags().instances[0], instance("said " * 99 + "Ines sued Brio", "Ines", "Brio")]
    scores = model.score(instances, precision="fp32")
    assert model.score(instances[:1], precision="fp32") == pytest.approx(scores[:1], abs=1e-5)
    model.train()(**model.collator([{"instances": instances, "labels": ["sued"]}])).loss.backward()
    assert all(weight.grad is not None for weight in model.parameters())
    model.save_pretrained(tmp_path / "model")
    assert np.array_equal(AutoModel.from_pretrained(tmp_path / "model").score(instances, precision="fp32"), scores)
