"""Hub encoders of other families than BERT's."""

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from hfre.nn.backbone import ready_mask
from tests.bags.models import instance, tiny_bag_model, tiny_bags


def tiny_backbone(family, vocab_size):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = AutoConfig.for_model(family, vocab_size=vocab_size, pad_token_id=0, max_position_embeddings=66, **sizes)
    return AutoModel.from_config(config)


@pytest.mark.parametrize("family", ["roberta", "distilbert", "deberta-v2", "modernbert"])
def test_each_family_trains_ignores_padding_and_reloads(family, tiny_encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    tiny_backbone(family, len(tokenizer)).save_pretrained(tmp_path / "encoder")
    tokenizer.save_pretrained(tmp_path / "encoder")
    model = tiny_bag_model("transformer", "mil", tmp_path / "encoder")

    instances = [tiny_bags().instances[0], instance("said " * 99 + "Ines sued Brio", "Ines", "Brio")]
    scores = model.score(instances, precision="fp32")
    assert model.score(instances[:1], precision="fp32") == pytest.approx(scores[:1], abs=1e-5)
    model.train()(**model.collator([{"instances": instances, "labels": ["sued"]}])).loss.backward()
    assert all(weight.grad is not None for weight in model.parameters())
    model.save_pretrained(tmp_path / "model")
    assert np.array_equal(AutoModel.from_pretrained(tmp_path / "model").score(instances, precision="fp32"), scores)


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "modernbert"])
def test_a_ready_mask_hides_what_the_flat_one_would(family, attention):
    backbone, mask = tiny_backbone(family, 20).eval(), torch.arange(7) < torch.tensor([[7], [3]])
    backbone.set_attn_implementation(attention)
    ids, ready = torch.randint(1, 20, mask.shape), ready_mask(backbone.config, mask)
    torch.testing.assert_close(backbone(ids, ready)[0], backbone(ids, mask)[0], atol=1e-6, rtol=0)
    assert (ready.dim() == 4) == (attention == "sdpa" and family != "modernbert")
