"""Every family on a GPU. These skip without one."""

import pytest
import torch

import hfre
from hfre.data.episodes.pool import Pool
from hfre.nn.devices import autocast, to_device
from hfre.training.fewshot.sampler import EpisodeSampler
from hfre.training.recipe import Batches
from tests.bags.models import COMBINATIONS, tiny_bag_model, tiny_bags, tiny_options
from tests.fewshot.models import METHODS, QUICK, tiny_fewshot
from tests.tiny import corpus

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_same_on_the_cpu(model, examples=None):
    assert model.device.type == "cuda"
    on_gpu, on_cpu = (
        {
            (record.text, triple.relation): triple.score
            for record in hfre.Extractor(model, examples, device=device, precision="fp32").classify(corpus(1))
            for triple in record.triples
        }
        for device in ("cuda", "cpu")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("method", METHODS)
def test_a_few_shot_model_trains_and_scores_as_on_the_cpu(method, precision, tiny_encoder, tmp_path):
    model = hfre.train_fewshot(
        corpus(), method=method, encoder=tiny_encoder, precision=precision, out=tmp_path, **QUICK
    )
    assert_same_on_the_cpu(model, corpus(3))


@pytest.mark.parametrize(("encoder", "head"), COMBINATIONS)
def test_a_bag_model_trains_and_scores_as_on_the_cpu(encoder, head, tiny_encoder):
    assert_same_on_the_cpu(hfre.train_bags(tiny_bags(4), epochs=2, **tiny_options(encoder, head, tiny_encoder)))


def test_training_and_fine_tuning_leave_the_gpu_alone_when_asked_to_and_so_does_a_factor_graph(
    tiny_encoder, monkeypatch
):
    devices, load = [], Batches.load
    monkeypatch.setattr(
        Batches, "load", lambda self, order, device: devices.append(device.type) or load(self, order, device)
    )
    model = hfre.train_fewshot(corpus(), encoder=tiny_encoder, device="cpu", **QUICK)
    hfre.Extractor(model, corpus(3)).fine_tune(steps=2)
    assert_same_on_the_cpu(hfre.train_factor_graph(corpus(), epochs=1))
    assert set(devices) == {"cpu"}


def assert_never_waits(model, batch):
    device = torch.device("cuda")
    model, batch = model.cuda().train(), to_device(batch, device)
    torch.cuda.set_sync_debug_mode("error")
    try:
        with autocast("bf16", device):
            loss = model(**batch).loss
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


def test_span_never_waits_for_the_gpu(tiny_encoder):
    model = tiny_fewshot("span", tiny_encoder)
    assert_never_waits(model, EpisodeSampler(Pool(corpus()), model, ways=4, shots=3, augment=True)(0))


@pytest.mark.parametrize(("encoder", "head"), COMBINATIONS)
def test_a_bag_model_never_waits_for_the_gpu(encoder, head, tiny_encoder):
    model, bags = tiny_bag_model(encoder, head, tiny_encoder), tiny_bags()
    assert_never_waits(model, model.collator([bags[at] for at in range(len(bags))]))
