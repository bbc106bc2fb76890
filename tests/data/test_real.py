import pytest

from hfre.data import read_records


@pytest.mark.parametrize(
    ("name", "records", "triples"),
    [
        ("conll04/dev_triples.json", 231, 343),
        ("fewrel/val_wiki.json", 11200, 11200),
        ("nyt10/train.txt", 10230, 10230),
        ("nyt10/test.txt", 9703, 9703),
        ("gds/test.tsv", 5663, 5663),
        ("hoffmann/sentential.txt", 1003, 1003),  # three rows lack a name
        ("nyt24/dev_triples.json", 5000, 7985),
        ("nyt_filtered/train.txt", 7730, 9341),
        ("semeval2010/TEST_FILE_FULL.TXT", 2717, 2717),
        ("formats/brat", 20, 57),
        ("formats/deepke/train.csv", 3000, 3000),
        ("formats/doccano/CAPTIER.jsonl", 1487, 5849),  # thirteen rows have spans past their text
        ("formats/label_studio/export_data.json", 63, 879),
        ("formats/opennre/people-relation_val.txt", 1000, 1000),
        ("formats/opennre/wiki80_first500.txt", 500, 500),
        ("formats/tacred/dev.json", 20, 20),
    ],
)
def test_public_corpora(name, records, triples, real_data):
    found = list(read_records(real_data / name))
    assert (len(found), sum(len(record.triples) for record in found)) == (records, triples)
    assert all(record.text[m.start : m.end] == m.text == m.text.strip() for record in found for m in record.mentions)
