"""An earlier layer's states, averaged with the last one's, on every path that runs the encoder."""

import pytest
import torch

import hfre
from hfre.extraction.onnx import with_int8_backbone
from hfre.models import load_model
from hfre.models.fewshot.inference import Runner
from hfre.training.fewshot.settings import FewShotSettings
from tests.fewshot.models import METHODS, tiny_fewshot
from tests.tiny import corpus, save_tiny_encoder


@pytest.fixture(scope="module")
def deep_encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("deep"), layers=3)


@pytest.fixture(params=METHODS)
def model(request, deep_encoder):
    return tiny_fewshot(request.param, deep_encoder, mixed_layer=1)


def inputs_of(model):
    batch = model.word_encoder.collate(model.word_encoder.split([record.text for record in corpus(1)]))
    return {name: batch[name].long() for name in ("input_ids", "attention_mask", "shape_ids")}


def test_the_states_are_the_mean_of_two_layers_in_training_and_after_reloading(model, tmp_path):
    inputs, outputs = inputs_of(model), []
    for layer in model.backbone.encoder.layer:
        layer.register_forward_hook(lambda _, __, output: outputs.append(output))
    states, real = model.read(**inputs), inputs["attention_mask"].bool()
    torch.testing.assert_close(states, (outputs[0] + outputs[2]) / 2)
    model.train().backbone.eval()
    torch.testing.assert_close(model.read(**inputs)[real], states[real], atol=1e-5, rtol=0)
    model.save_pretrained(tmp_path)
    assert load_model(tmp_path, "cpu").read(**inputs).equal(states)


def test_onnx_and_int8_mix_it_too(model, tmp_path):
    onnxruntime, inputs = pytest.importorskip("onnxruntime"), inputs_of(model)
    hfre.export_onnx(model, tmp_path / "encoder.onnx")
    states = model.read(**inputs)
    session = onnxruntime.InferenceSession(tmp_path / "encoder.onnx")
    (exported,) = session.run(None, {node.name: inputs[node.name].numpy() for node in session.get_inputs()})
    torch.testing.assert_close(torch.from_numpy(exported), states, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(with_int8_backbone(model).read(**inputs), states, atol=0.1, rtol=0)
    assert model.config.mixed_layer == 1
    model.config.mixed_layer = 0
    assert (with_int8_backbone(model).read(**inputs) - states).abs().max() > 0.2


def test_batches_side_by_side_keep_their_own_layers(model, four_threads):
    runner = Runner(model, "fp32")
    rows, runner.budget = runner.words.split([record.text for record in corpus(8)]), 1
    found = runner.in_batches(rows, lambda _, encoded: encoded.words)
    torch.testing.assert_close(found, [runner.encode([row]).words[0] for row in rows], atol=1e-5, rtol=0)


def test_only_span_on_the_default_encoder_mixes_unasked():
    options = {}, {"method": "mpe"}, {"encoder": "FacebookAI/roberta-base"}
    assert [FewShotSettings(**own).mixed_layer for own in options] == [4, 0, 0]


@pytest.mark.parametrize("layer", [-1, 3])
def test_a_layer_that_is_not_an_earlier_one_is_refused(layer, deep_encoder):
    with pytest.raises(hfre.InputError, match="from 0 to 2"):
        hfre.train_fewshot(corpus(), encoder=deep_encoder, mixed_layer=layer)
