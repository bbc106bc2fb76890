"""The five invariants, for every model, encoder and head. Process counts are in each family's two-process test."""

import pytest
import torch
from transformers import AutoModel

import hfre
from hfre.models.factor_graph.config import SUPERVISIONS
from tests.bags.models import COMBINATIONS, tiny_bag_model, tiny_bags, tiny_options
from tests.factor_graph.models import tiny_factor_graph
from tests.fewshot.models import METHODS, QUICK, tiny_fewshot
from tests.tiny import FIRMS, PEOPLE, corpus

EXAMPLES = corpus(3, ["sued", "funds", "left"])
SUBJECTS = (
    [("fewshot", method) for method in METHODS] + [("factor-graph", name) for name in SUPERVISIONS] + COMBINATIONS
)
TEXTS = [
    "Ines sued Brio",
    "  “Today” – naïvely 🙂 – Kofi Adu left\u00a0Tarn Works, and Noor funds Lumen.\r\nRavi left Vela.\n",
    "Lena said " + "that " * 50 + "she funds Osprey.",
    "公司 Yuki 收购 Norda。",
]

pytestmark = pytest.mark.parametrize("subject", SUBJECTS, ids="-".join)


@pytest.fixture
def model(subject, tiny_encoder):
    family, kind = subject
    if family == "fewshot":
        return tiny_fewshot(kind, tiny_encoder)
    return tiny_factor_graph(kind) if family == "factor-graph" else tiny_bag_model(family, kind, tiny_encoder)


def extractor(model, examples=EXAMPLES, precision="fp32"):
    if isinstance(model, hfre.models.FewShotTripleModel):
        return hfre.Extractor.from_examples(examples, model=model, precision=precision)
    return hfre.Extractor.from_pretrained(model, entities=PEOPLE + FIRMS, precision=precision)


def scores(records):
    return {(record.text, t.head.span, t.relation, t.tail.span): t.score for record in records for t in record.triples}


def test_scores_ignore_batch_padding_and_the_order_of_examples(model):
    together = scores(extractor(model).extract(TEXTS, threshold=0, top_k=2))
    reordered = extractor(model, EXAMPLES[::-1])
    alone = scores(reordered.extract(text, threshold=0, top_k=2)[0] for text in TEXTS)
    assert together and alone == pytest.approx(together, abs=1e-5)


def test_batches_side_by_side_give_the_scores_of_one_thread(model, request, monkeypatch):
    alone = scores(extractor(model).extract(TEXTS, threshold=0, top_k=2))
    request.getfixturevalue("four_threads")
    monkeypatch.setattr("hfre.nn.cpu._FEWEST_ITEMS", 1)
    assert scores(extractor(model).extract(TEXTS, threshold=0, top_k=2)) == pytest.approx(alone, abs=1e-5)


def test_bf16_stays_near_fp32(model):
    exact, quick = (scores(extractor(model, precision=name).classify(corpus(1))) for name in ("fp32", "bf16"))
    assert quick == pytest.approx(exact, abs=0.06)


@pytest.mark.usefixtures("deterministic")
def test_training_repeats_for_a_seed(subject, tiny_encoder):
    family, kind = subject

    def train():
        if family == "fewshot":
            return hfre.train_fewshot(corpus(6), method=kind, encoder=tiny_encoder, **QUICK | {"rounds": 1})
        if family == "factor-graph":
            return hfre.train_factor_graph(tiny_bags(4), supervision=kind, epochs=2)
        return hfre.train_bags(tiny_bags(4), epochs=2, batch_size=12, **tiny_options(family, kind, tiny_encoder))

    torch.testing.assert_close(train().state_dict(), train().state_dict(), rtol=0, atol=0)


def test_weights_and_buffers_reload_bit_for_bit(model, tmp_path):
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(dict(loaded.named_buffers()), dict(model.named_buffers()), rtol=0, atol=0)
    assert extractor(loaded).extract(TEXTS, threshold=0) == extractor(model).extract(TEXTS, threshold=0)


def test_every_span_slices_to_its_text(model):
    mentions = [(record.text, m) for record in extractor(model).extract(TEXTS, threshold=0) for m in record.mentions]
    assert mentions and all(text[m.start : m.end] == m.text != "" for text, m in mentions)


def test_no_input_is_dropped_and_what_it_carries_passes_through(model):
    inputs = [{"id": str(n), "text": text, "meta": {"n": n}} for n, text in enumerate(["", "\n", *TEXTS, TEXTS[0]])]
    found = extractor(model).extract(inputs, threshold=0)
    assert [{"id": record.id, "text": record.text, "meta": record.meta} for record in found] == inputs
    assert found[0].triples == found[1].triples == []
