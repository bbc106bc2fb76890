import re
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import hfre
from hfre.hub.cards import MARKER, naming_repository
from hfre.models import load_model
from tests.bags.models import tiny_bag_model
from tests.tiny import corpus

METHOD_CARDS = sorted((Path(__file__).parents[2] / "model_cards").glob("*.md"))


@pytest.mark.parametrize("name", ["fewshot", "bag", "factor-graph", "extractor"])
def test_the_usage_snippet_runs(checkpoints, name):
    card = naming_repository((checkpoints[name] / "README.md").read_text(), str(checkpoints[name]))
    variables = {}
    exec(re.search(r"```python\n(.*?)```", card, re.S)[1], variables)
    assert variables["record"].triples is not None


def test_a_trained_model_reports_its_results_data_and_settings(tmp_path):
    model = hfre.train_factor_graph(corpus(30), test=corpus(2, seed=1), out=tmp_path, epochs=1, seed=41)
    card, training = ModelCard.load(tmp_path / "README.md"), model.config.training
    reported = {(result.dataset_split, result.metric_type): result.metric_value for result in card.data.eval_results}
    assert reported["validation", "auc"] == round(training["dev"]["auc"], 4)
    assert reported["test", "auc"] == round(training["test"]["auc"], 4)
    assert "| `seed` | `41` |" in card.text
    assert f"| `pairs` | `{training['data']['pairs']}` |" in card.text


def test_only_a_hub_encoder_is_the_base_model(checkpoints, tmp_path):
    assert ModelCard.load(checkpoints["bag"] / "README.md").data.base_model is None
    model = load_model(checkpoints["bag"])
    model.config.text_config.name_or_path = "someone/small-bert"
    model.save_pretrained(tmp_path)
    assert ModelCard.load(tmp_path / "README.md").data.base_model == "someone/small-bert"


def test_an_extractors_card_counts_its_examples_and_quotes_none(checkpoints):
    card = (checkpoints["extractor"] / "README.md").read_text()
    assert "| `works_for` | 2 |" in card
    assert not any(record.triples[0].tail.text in card for record in corpus(2))


def test_a_relations_name_stays_text(tmp_path):
    names = ["<img src=x>", "`<b>`", "a\n# [link](x)", "``"]
    tiny_bag_model("pcnn", "avg", relations=names).save_pretrained(tmp_path)
    page = MarkdownIt().render(ModelCard.load(tmp_path / "README.md").text)
    assert "<code>`&lt;b&gt;`</code>" in page
    assert not re.search("<(img|b|a)[ >]", page)


def test_a_readme_that_the_user_wrote_or_took_over_is_kept(checkpoints, copy_of):
    readme = copy_of("bag") / "README.md"
    load_model(checkpoints["pcnn"]).save_pretrained(readme.parent)
    assert "`pcnn`" in readme.read_text()
    readme.write_text(mine := readme.read_text().replace(MARKER, "My notes."))
    load_model(checkpoints["bag"]).save_pretrained(readme.parent)
    assert readme.read_text() == mine


@pytest.mark.parametrize("path", METHOD_CARDS, ids=lambda path: path.stem)
def test_a_method_card_has_valid_metadata(path):
    assert "relation-extraction" in ModelCard.load(path).data.tags
