import copy
import logging

import pytest
import torch

import hfre
from hfre.models import load_model
from hfre.nn.backbone import load_backbone, load_tokenizer
from hfre.nn.int8 import Int8Backbone, smoothed
from tests.bags.models import tiny_bag_model
from tests.factor_graph.models import tiny_factor_graph
from tests.tiny import corpus

onnxruntime = pytest.importorskip("onnxruntime")


def test_the_exported_encoder_matches_at_other_sizes_and_with_padding(trained_span, run, tmp_path):
    assert run("export", trained_span, "--out", tmp_path / "encoder.onnx")[0] == 0
    model, session = load_model(trained_span, "cpu"), onnxruntime.InferenceSession(tmp_path / "encoder.onnx")
    for texts in (["Ines"], [record.text for record in corpus(1)]):
        batch = model.word_encoder.collate(model.word_encoder.split(texts))
        inputs = {node.name: batch[node.name].long() for node in session.get_inputs()}
        (states,) = session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
        torch.testing.assert_close(torch.from_numpy(states), model.read(**inputs), atol=1e-5, rtol=1e-4)


def test_smoothing_changes_no_output_and_shrinks_an_outsized_channel(tiny_encoder):
    backbone, pieces = load_backbone(tiny_encoder).eval(), torch.arange(5, 45)[None]
    backbone.embeddings.LayerNorm.bias.data[3] = 100
    smooth, peaks = smoothed(backbone, load_tokenizer(tiny_encoder)), []
    for model in (backbone, smooth):
        query = model.encoder.layer[0].attention.self.query
        query.register_forward_hook(lambda _, inputs, output: peaks.append(inputs[0].abs().max()))
    torch.testing.assert_close(backbone(pieces)[0], smooth(pieces)[0], atol=1e-4, rtol=0)
    assert peaks[1] < peaks[0] / 5


@pytest.mark.parametrize("family", ["fewshot", "bags"])
def test_int8_scores_stay_near_and_the_saved_model_stays_whole(family, trained_span, tiny_encoder, tmp_path):
    model = (
        load_model(trained_span, "cpu") if family == "fewshot" else tiny_bag_model("transformer", "att", tiny_encoder)
    )
    examples = corpus(3) if family == "fewshot" else None
    exact, quick = (hfre.Extractor(model, examples, precision=name) for name in ("fp32", "int8"))
    expected, found = (
        {(record.text, t.relation): t.score for record in one.classify(corpus(2, seed=1)) for t in record.triples}
        for one in (exact, quick)
    )
    assert found == pytest.approx(expected, abs=0.06) and found != expected
    assert copy.deepcopy(quick).classify(corpus(1)) == quick.classify(corpus(1))
    quick.save_pretrained(tmp_path)
    torch.testing.assert_close(load_model(tmp_path, "cpu").state_dict(), model.state_dict(), rtol=0, atol=0)


def test_converting_to_int8_is_quiet_and_leaves_logging_as_it_was(tiny_encoder, tmp_path, monkeypatch, capsys):
    backbone, tokenizer = load_backbone(tiny_encoder), load_tokenizer(tiny_encoder)
    monkeypatch.setattr(logging.root, "handlers", [])
    Int8Backbone(backbone, tokenizer, tmp_path, mixed_layer=0)
    assert not logging.root.handlers and "pre-processing" not in capsys.readouterr().err


def test_a_model_without_a_transformer_is_refused():
    with pytest.raises(hfre.InputError, match="over a transformer"):
        hfre.Extractor(tiny_factor_graph(), precision="int8")


def test_int8_takes_a_model_that_was_loaded_in_bf16(tiny_encoder):
    model = tiny_bag_model("transformer", "att", tiny_encoder).bfloat16()
    (record,) = hfre.Extractor(model, precision="int8").classify(corpus(1)[:1])
    assert len(record.triples) == len(model.relations) and model.dtype == torch.bfloat16


def test_an_exported_bag_encoder_gives_scores_as_the_manual_says(tiny_encoder, run, tmp_path):
    model = tiny_bag_model("transformer", "att", tiny_encoder, objective="sigmoid")
    model.save_pretrained(tmp_path / "model")
    assert run("export", tmp_path / "model", "--out", tmp_path / "encoder.onnx")[0] == 0
    ids = model.tokenizer("<head> Ines </head> sued <tail> Brio </tail> .", return_tensors="np")["input_ids"]
    session = onnxruntime.InferenceSession(tmp_path / "encoder.onnx")
    (states,) = session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1})
    places = [ids[0].tolist().index(marker) for marker in model.tokenizer.convert_tokens_to_ids(["<head>", "<tail>"])]
    scores = model.head.classifier(torch.from_numpy(states[0, places]).flatten()).sigmoid()
    expected = model.predict({"text": "Ines sued Brio .", "head": "Ines", "tail": "Brio"}, precision="fp32").scores
    assert scores[1:].tolist() == pytest.approx([expected[name] for name in model.relations[1:]], abs=1e-5)


def test_a_model_in_bf16_is_exported_in_fp32(tiny_encoder, tmp_path):
    hfre.export_onnx(tiny_bag_model("transformer", "att", tiny_encoder).bfloat16(), tmp_path / "encoder.onnx")
    assert onnxruntime.InferenceSession(tmp_path / "encoder.onnx").get_outputs()[0].type == "tensor(float)"
