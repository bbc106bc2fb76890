"""One module per format. Each has `recognises` and `parse(row, tally) -> Record`.

Rows of a keyed format are mappings, whether they come from JSON, a table, Parquet or memory, and `recognises`
sees the first of them. A text format also has `rows(path)`, and `recognises` sees the start of the file.
Formats are tried in the order below.
"""

from types import ModuleType

from hfre.data.formats import (
    brat,
    casrel,
    deepke,
    doccano,
    fewrel,
    hoffmann,
    label_studio,
    lin,
    opennre,
    records,
    semeval,
    spert,
    table,
    tacred,
    zeng,
)

KEYED_FORMATS: dict[str, ModuleType] = {
    "fewrel": fewrel,
    "opennre": opennre,
    "tacred": tacred,
    "spert": spert,
    "casrel": casrel,
    "label-studio": label_studio,
    "doccano": doccano,
    "deepke": deepke,
    "table": table,
    "records": records,
}
TEXT_FORMATS: dict[str, ModuleType] = {"semeval": semeval, "hoffmann": hoffmann, "lin": lin, "zeng": zeng, "brat": brat}
FORMATS = KEYED_FORMATS | TEXT_FORMATS
