import numpy as np
import pytest

from hfre import InputError
from hfre.data.bags.table import Instance
from hfre.processing.features import Features, feature_names


def instance(text, head, tail, **rest):
    h, t = text.index(head), text.rindex(tail)
    return Instance(text, h, h + len(head), t, t + len(tail), **rest)


def test_the_words_between_keep_the_direction():
    assert "phrase H hired T" in feature_names(instance("Brio hired Ines.", "Brio", "Ines"))
    assert "phrase T hired H" in feature_names(instance("Brio hired Ines.", "Ines", "Brio"))


def test_spacing_case_and_underscores_make_no_difference():
    typed = instance("Tomas Lind, head of Brio.", "Tomas Lind", "Brio")
    tokenised = instance("tomas_lind , head of brio .", "tomas_lind", "brio")
    assert feature_names(typed) == feature_names(tokenised)


def test_words_in_other_scripts():
    assert "phrase H 创 办 了 T" in feature_names(instance("林川创办了青禾。", "林川", "青禾"))
    assert "phrase H मिला T" in feature_names(instance("रवि मिला नूर", "रवि", "नूर"))


def test_nested_entities_have_nothing_between_them():
    assert "phrase H T" in feature_names(instance("Port of Brio opened", "Port of Brio", "Brio"))


def test_a_long_text_gives_no_more_features_than_its_entities_surroundings():
    filler = " ".join(f"w{number}" for number in range(5000))
    names = feature_names(instance(f"{filler} Ines left {filler} for Brio {filler}", "Ines", "Brio"))
    assert len(names) < 800
    assert {"pair H left", "pair for T"} <= set(names)


def test_types_and_the_dependency_path():
    text = "Ines , sadly , left the board of Brio"
    governors = [(4, "nsubj"), (4, "punct"), (4, "advmod"), (4, "punct"), (-1, "root"), (6, "det"), (4, "obj")]
    governors += [(8, "case"), (6, "nmod")]
    spans = [(text.index(word), text.index(word) + len(word)) for word in text.split()]
    meta = {"dependencies": [[*span, *governor] for span, governor in zip(spans, governors, strict=True)]}
    names = feature_names(instance(text, "Ines", "Brio", head_type="PER", tail_type="ORG", meta=meta))
    assert {"types PER ORG", "path <nsubj >obj >nmod", "path <nsubj >obj >nmod left board"} <= set(names)
    with pytest.raises(InputError, match="no parse"):
        feature_names(instance(text, "Ines", "Brio", meta={"dependencies": [4, 4, -1]}))


def test_features_are_chosen_by_the_number_of_bags_that_hold_them():
    features = Features(np.array([7, 8, 7, 8, 9, 5, 7, 9], np.uint32), np.array([2, 2, 2, 2]))
    bag_of = np.array([0, 0, 1, 2])
    assert features.commonest(bag_of, 4).tolist() == [5, 7, 8, 9]
    assert features.commonest(bag_of, 3).tolist() == [7, 9]
    assert features.only(np.array([7, 8])).counts.tolist() == [2, 2, 0, 1]
