import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoTokenizer, BertForTokenClassification

from hfre import Extractor, InputError, Mention, Record
from hfre.data.bags.table import Instance
from hfre.extraction import pairs
from hfre.extraction.ner import NameTagger, tagged_names
from hfre.extraction.pairs import NEIGHBOURS, PairFinder, candidate_pairs
from hfre.processing.words import WordEncoder
from tests.factor_graph.models import tiny_factor_graph
from tests.tiny import FIRMS, PEOPLE, sentence

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def tiny_ner(tiny_encoder, tmp_path_factory):
    """A tagger with no layers, set by hand to know three words."""
    folder, tokenizer = tmp_path_factory.mktemp("ner"), AutoTokenizer.from_pretrained(tiny_encoder)
    tags = {0: "O", 1: "B-PER", 2: "I-PER", 3: "B-ORG"}
    model = BertForTokenClassification(AutoConfig.from_pretrained(tiny_encoder, num_hidden_layers=0, id2label=tags))
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_(name.endswith("LayerNorm.weight"))
        for word, tag in {"tomas": 1, "lind": 2, "vela": 3}.items():
            model.bert.embeddings.word_embeddings.weight[tokenizer.vocab[word], tag] = 1
        model.classifier.weight.copy_(torch.eye(4, 32))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def texts_of(mentions):
    return [mention.text for mention in mentions]


def test_names_are_whole_words_even_far_into_a_long_sentence(tiny_ner):
    text = "Tomas Lind left Velaco, " * 150
    found, nothing = NameTagger(tiny_ner, CPU).find([text, " "])
    assert [(mention.text, mention.type) for mention in found] == [("Tomas Lind", "PER"), ("Velaco", "ORG")] * 150
    assert all(text[mention.start : mention.end] == mention.text for mention in found)
    assert nothing == []


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-X I-X B-X O B-Y", ["a b", "c", "d"]),
        ("I-X I-X I-Y O I-X", ["a b", "c", "d"]),
        ("S-X B-X E-X B-X O", ["a", "b c"]),
        ("B-X I-Y B-Y B-Y I-Y", ["a b", "c , d"]),
        ("O O O B-X I-X", ["d"]),
        ("PERSON PERSON O O CITY", ["a b", "d"]),
    ],
)
def test_tag_schemes(tiny_encoder, tags, expected):
    (words,) = WordEncoder(AutoTokenizer.from_pretrained(tiny_encoder)).split(["a b c , d"])
    assert texts_of(tagged_names(words, tags.split())) == expected


def test_an_encoder_that_tags_nothing_is_refused(tiny_encoder):
    with pytest.raises(InputError, match="not trained to tag"):
        NameTagger(tiny_encoder, CPU)


def test_given_mentions_come_first_and_then_the_list_and_the_tagger(tiny_ner):
    text, model = "Tomas Lind left Vela Works for Brio.", tiny_factor_graph()
    records = [Record(text), Record(text, entities=[Mention("left", 11, 15)])]

    def names(**sources):
        return [texts_of(mentions) for mentions in PairFinder(model, **sources).names(records)]

    assert names(entities=["Vela Works", "Brio"]) == [["Vela Works", "Brio"], ["left"]]
    assert names(ner=tiny_ner) == [["Tomas Lind", "Vela"], ["left"]]
    assert names(entities=["Vela Works"], ner=tiny_ner) == [["Tomas Lind", "Vela Works"], ["left"]]


def test_a_triples_score_is_its_own_sentences_however_the_pairs_are_batched(monkeypatch):
    model = tiny_factor_graph()
    records = [Record("Mira sued Vela , Ines said ."), Record("Nobody ."), sentence("Mira", "left", "Vela")]
    finder = PairFinder(model, entities=PEOPLE + FIRMS)
    found = finder.find(records, 0.0)
    assert [len(triples) for triples in found] == [6 * 8, 0, 2 * 8]
    for record, triples in zip(records, found, strict=True):
        assert [triple.score for triple in triples] == sorted((triple.score for triple in triples), reverse=True)
        for triple in triples:
            alone = model.score([Instance.of(record, triple.head, triple.tail)])[0]
            assert triple.score == pytest.approx(alone[model.relations.index(triple.relation)], abs=1e-6)
    monkeypatch.setattr(pairs, "PAIRS_PER_BLOCK", 4)
    assert finder.find(records, 0.0, top_k=3) == [triples[:3] for triples in found]
    assert finder.find(records, 0.2) == [[triple for triple in triples if triple.score >= 0.2] for triples in found]


def test_tagged_names_need_an_even_chance_unless_a_threshold_is_given(tiny_ner, monkeypatch):
    model = tiny_factor_graph(relations=["NA", "left"])
    model.config.threshold = 0.2
    monkeypatch.setattr(model, "score", lambda pairs, precision: np.array([[0.4, 0.6], [0.7, 0.3]] * (len(pairs) // 2)))
    marked = sentence("Tomas Lind", "left", "Vela")
    extractor, texts = Extractor(model, ner=tiny_ner), [Record(marked.text), marked]
    assert [len(record.triples) for record in extractor.extract(texts)] == [1, 2]
    assert [len(record.triples) for record in extractor.extract(texts, threshold=0.2)] == [2, 2]


def test_a_repeated_name_is_paired_where_it_is_closest_on_each_side_and_never_with_itself():
    far, before, ines, after = (
        Mention(*at) for at in [("Brio", 0, 4), ("Brio", 9, 13), ("Ines", 20, 24), ("BRIO", 26, 30)]
    )
    pairs = [(before, ines), (ines, before), (ines, after), (after, ines)]
    assert list(candidate_pairs([far, before, ines, after])) == pairs


def test_a_name_inside_its_partner_is_a_last_resort():
    apart, bank, inside = Mention("Leith", 0, 5), Mention("Bank of Leith", 16, 29), Mention("Leith", 24, 29)
    assert list(candidate_pairs([apart, bank, inside])) == [(apart, bank), (bank, apart)]
    assert list(candidate_pairs([bank, inside])) == [(bank, inside), (inside, bank)]


def test_a_fact_is_given_once_at_the_mentions_that_score_best(monkeypatch):
    model = tiny_factor_graph(relations=["NA", "left"])
    monkeypatch.setattr(model, "score", lambda pairs, precision: np.array([[0, 0.9], [0, 0], [0, 0], [0, 0.6]]))
    ((triple,),) = PairFinder(model, entities=["Ines", "Brio"]).find([Record("Ines left Brio, Ines said.")], 0.5)
    assert (triple.head.start, triple.score) == (0, 0.9)


def test_work_grows_in_step_with_the_names_of_a_sentence(monkeypatch, caplog):
    names, model, lengths = [f"N{number}" for number in range(1500)], tiny_factor_graph(), []

    def score(instances, precision):
        assert {instance.text[instance.head_start : instance.head_end] for instance in instances} <= set(names)
        lengths.extend(len(instance.text) for instance in instances)
        return np.zeros((len(instances), 9))

    monkeypatch.setattr(model, "score", score)
    PairFinder(model, entities=names).find([Record(", ".join(names))], 0.5)
    assert len(names) < len(lengths) <= 2 * NEIGHBOURS * len(names)
    assert max(lengths) < 2500
    assert "were not paired" in caplog.text
