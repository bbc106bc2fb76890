import random

import pytest

from hfre.data.spans.sentences import MAX_SENTENCE, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Orla Inc. sells pumps in the U.S. market.", " Dr. Lund runs it."],
        ["The mill was bought\r\nby Tarn\r\nHoldings in May.", "\r\nIt closed."],
        ["A heading", "\n\nJ. K. Lund paid 3.5 million!", " Why?"],
        ["李华出生于杭州。", "他是老师！"],
        ['She said "sell.', " Ms. Lund left in May.", ' He said "Go!" and went.', " (It was Bo's.)", " Done."],
        ["Orla Sdn. Bhd. is in Ste. Anne.", " It hired Tom.", " iLund did not."],
        ["Orla (0700.HK) and Tarn (TRN.L) use ASP.NET in the USA.", "They met."],
        ["奥拉（600519.SH）收购了塔恩。", "他是老师！"],
        ["Buyers:", "\n- Orla", "\n- Tarn"],
        ["we left , he said . ''", "\nthey stayed ."],
    ],
)
def test_sentences(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == [sentence.strip() for sentence in sentences]


def test_windows_do_not_show():
    sentences = [f"Dr. Lund sold {n} pumps to Orla Inc. in May." for n in range(500)]
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


def test_any_text_is_covered_by_trimmed_spans_of_bounded_length():
    rng = random.Random(0)
    pieces = [
        "Word",
        " ",
        ". ",
        "\n",
        "\r\n",
        "。",
        "好",
        '"',
        "(",
        "😀",
        "\u00a0",
        "\x00",
        "é",
        "…",
        "?!",
        "x" * 900,
        "İ",
    ]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=rng.randrange(80)))
        spans = split_sentences(text)
        found = [text[start:end] for start, end in spans]
        assert "".join("".join(found).split()) == "".join(text.split())
        assert all(0 < len(piece) <= MAX_SENTENCE and piece == piece.strip() for piece in found)
