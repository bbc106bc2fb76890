import random
import re

import pytest

from hfre.data import Name, NameMatcher
from hfre.data.spans.words import Folded, fold


@pytest.mark.parametrize(
    ("names", "text", "found"),
    [
        (["Ann", "Rome"], "Annabel met Ann's son in Romeo's Rome.", ["Ann", "Rome"]),
        (["Port Ash", "Ash River Valley", "Ash"], "Port Ash River Valley, Ash", ["Ash River Valley", "Ash"]),
        (["杭州", "杭州大学", "IBM"], "他在杭州大学和IBM工作，住杭州。", ["杭州大学", "IBM", "杭州"]),
        (["Malmö FF", "O'Hara"], "MALMO\n  FF hired O’Hara", ["MALMO\n  FF", "O’Hara"]),
        (["Apple", "WHO"], "Who ate the apple at Apple? WHO did.", ["Apple", "WHO"]),
        (["Apple"], "tim runs apple .", ["apple"]),
        (["C++", "C", "Orla Inc."], "C++ and C at Orla Inc .", ["C++", "C", "Orla Inc ."]),
        (["Port Ash"], "Port\n\nAsh", []),
        (["राम"], "रामायण राम", ["राम"]),
        (["서울"], "그는 서울에서 산다", ["서울"]),
        (["", " ", "\u200b"], "a \u200b b", []),
    ],
)
def test_names_found(names, text, found):
    assert [mention.text for mention in NameMatcher(names).find(text)] == found


def test_a_name_of_two_entities_has_no_id():
    matcher = NameMatcher([Name("Tarn", "river"), Name("Tarn", "firm"), Name("Orla", "o", "Org")])
    assert [(mention.id, mention.type) for mention in matcher.find("Tarn, Orla")] == [(None, None), ("o", "Org")]


def test_agrees_with_a_search_for_each_name():
    rng = random.Random(0)
    for _ in range(200):
        words = ["a", "b", "ab", "ba"]
        names = {" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(6)}
        text, kept = " ".join(rng.choices(words, k=20)), []
        spans = [match.span(1) for name in names for match in re.finditer(rf"(?=\b({name})\b)", text)]
        for start, end in sorted(spans, key=lambda span: (span[0] - span[1], span)):
            if all(end <= other[0] or other[1] <= start for other in kept):
                kept.append((start, end))
        assert [mention.span for mention in NameMatcher(names).find(text)] == sorted(kept)


def test_a_folded_span_leads_back_to_the_same_words():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices([*"aZ_ .\n\tßİﬁ½é好😀\u0301\u200b\u00a0", "  "], k=12))
        folded = Folded(text)
        for word in re.finditer(r"\S+", folded.text):
            if span := folded.span(*word.span()):
                assert fold(text[span[0] : span[1]]) == word[0]


def test_every_spelling_of_a_listed_name_is_one_entity():
    found = NameMatcher(["IL-6"]).find("IL-6, IL\u20116 and IL\u20136")
    assert [mention.entity for mention in found] == ["il-6"] * 3 and found[0].id is None
