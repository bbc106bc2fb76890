"""The fast encoders against one sentence at a time."""

import pytest
import torch

from hfre.nn.devices import autocast
from hfre.nn.segments import segment_max
from tests.bags.models import instance, tiny_bag_model

SENTENCES = [
    instance("Today Kofi Adu , they said , sued Halden Steel in May .", "Kofi Adu", "Halden Steel"),
    instance("Brio saw Ines", "Ines", "Brio"),
    instance("Last year Tarn Works left", "Tarn Works", "Works"),
    instance("Lena " + "said " * 70 + "Vela .", "Lena", "Vela"),
]


def slow_vector(model, sentence):
    tokens, inputs = model.collator.tokenize([sentence]), model.encoder.inputs
    head_start, head_end, tail_start, tail_end = tokens.spans[0]

    def distance(table, place, start, end):
        signed = place - start if place < start else place - end + 1 if place >= end else 0
        return table.weight[max(-30, min(30, signed)) + 30]

    rows = [
        [
            inputs.words.weight[word],
            distance(inputs.head_distances, place, head_start, head_end),
            distance(inputs.tail_distances, place, tail_start, tail_end),
        ]
        for place, word in enumerate(tokens.ids)
    ]
    vectors = torch.stack([torch.cat(row) for row in rows])
    if not model.config.is_convolutional:
        readers = zip(model.encoder.readers, (vectors, vectors.flip(0)), strict=False)
        return torch.cat([reader(order)[0].amax(0) for reader, order in readers])
    features = [
        torch.conv1d(torch.nn.functional.pad(vectors.T, ((width - 1) // 2, width // 2)), layer.weight, layer.bias)
        for layer, width in zip(model.encoder.convolutions, model.config.filter_widths, strict=True)
    ]
    pieces = torch.cat(features).T.tensor_split(sorted([head_end, tail_end]) if model.config.encoder == "pcnn" else [])
    return torch.cat([piece.amax(0) if len(piece) else piece.sum(0) for piece in pieces]).tanh()


@pytest.mark.parametrize("encoder", ["pcnn", "cnn", "rnn", "birnn"])
@pytest.mark.parametrize("training", [False, True])
def test_a_batch_gives_each_sentence_its_own_vector(encoder, training):
    model = tiny_bag_model(encoder, "att", filter_widths=(2, 3, 5)).train(training)
    for layer in getattr(model.encoder, "convolutions", ()):
        torch.nn.init.normal_(layer.bias, -0.3, 0.3)  # so that pooled padding, or a floor at zero, would show
    expected = torch.stack([slow_vector(model, sentence) for sentence in SENTENCES])
    with torch.set_grad_enabled(training):
        found = model.encoder(**model.collator.tensors(model.collator.tokenize(SENTENCES)))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("encoder", ["pcnn", "cnn"])
def test_a_batch_has_the_gradients_of_its_sentences(encoder):
    model = tiny_bag_model(encoder, "att", filter_widths=(1, 2, 3, 5)).train()
    slow = torch.stack([slow_vector(model, sentence) for sentence in SENTENCES])
    fast = model.encoder(**model.collator.tensors(model.collator.tokenize(SENTENCES)))
    weights, upstream = list(model.encoder.parameters()), torch.randn_like(slow)
    torch.testing.assert_close(*(torch.autograd.grad(found, weights, upstream) for found in (fast, slow)))


def vectors(model, instances, precision):
    return model.read_rows(model.collator.tokenize(instances), lambda reading: [reading.vectors], precision)[0]


def test_a_transformer_joins_the_opening_markers_states(tiny_encoder):
    model = tiny_bag_model("transformer", "att", tiny_encoder)
    ids = model.tokenizer.encode("<tail> Brio </tail> saw <head> Ines </head>", return_tensors="pt")
    expected = model.encoder.backbone(ids).last_hidden_state[0, [-4, 1]].flatten()
    torch.testing.assert_close(vectors(model, SENTENCES, "fp32")[1], expected)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_an_empty_piece_is_zero_and_its_gradients_are_finite(precision):
    model = tiny_bag_model("pcnn", "mil")
    assert not vectors(model, SENTENCES[1:2], precision)[0, 32:].any()
    with autocast(precision, model.device):
        loss = model.train()(**model.collator([{"instances": SENTENCES[1:2], "labels": ["sued"]}])).loss
    loss.backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.parameters())


def test_the_segment_maximum_has_the_gradient_of_amax():
    torch.manual_seed(0)
    values = torch.randint(-4, 2, (12, 5)).float().requires_grad_()  # with many ties
    owners, upstream = torch.tensor([0] * 7 + [2] * 5), torch.randn(3, 5)
    slow = torch.stack([values[:7].amax(0), torch.zeros(5), values[7:].amax(0)])
    fast = segment_max(values, owners, 3)
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*(torch.autograd.grad(result, values, upstream) for result in (fast, slow)))
