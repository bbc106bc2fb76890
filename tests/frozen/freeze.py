"""Freeze tiny checkpoints of the current format, with their outputs: `python -m tests.frozen.freeze`.

Run it once for each new format version. A folder that exists is never written again, since users hold its like.
"""

import json
import tempfile
from pathlib import Path

import torch

import hfre
from hfre.files import whole_folder
from hfre.models import FewShotTripleModel, load_model
from hfre.models.base import FORMAT_VERSION
from hfre.models.pairs import PairModel
from tests.bags.models import tiny_bag_model
from tests.factor_graph.models import tiny_factor_graph
from tests.tiny import save_tiny_encoder

FROZEN = Path(__file__).parent

# Spelt out here, so that no change to another test's data moves the expected outputs.
EXAMPLES = [
    {"text": "Noor sued Brio .", "head": "Noor", "relation": "sued", "tail": "Brio"},
    {"text": "Today Kofi Adu sued Lumen .", "head": "Kofi Adu", "relation": "sued", "tail": "Lumen"},
    {"text": "Ravi left Tarn Works .", "head": "Ravi", "relation": "left", "tail": "Tarn Works"},
]
TEXTS = ["Last year Ines sued Halden Steel .", "Halden Steel, they said, left Ines"]
PAIRS = [{"text": text, "head": "Ines", "tail": "Halden Steel"} for text in TEXTS]


def outputs(folder):
    """Each of a checkpoint's scores, under a name that says what was scored."""
    model = load_model(folder, "cpu")
    options = {"precision": "fp32"}
    if isinstance(model, PairModel):
        options["entities"] = ["Ines", "Halden Steel"]
    elif not (folder / "extractor.json").exists():
        options["examples"] = EXAMPLES
    extractor = hfre.Extractor(model, **options)
    results = {"extract": extractor.extract(TEXTS, threshold=0.0, top_k=1), "classify": extractor.classify(PAIRS)}
    scores = {
        f"{verb} {number}: {triple.head.span} {triple.relation} {triple.tail.span}": triple.score
        for verb, records in results.items()
        for number, record in enumerate(records)
        for triple in record.triples
    }
    if isinstance(model, PairModel):
        scores |= {f"bag: {name}": score for name, score in model.predict(PAIRS, precision="fp32").scores.items()}
    return scores | {"threshold": extractor.threshold}


def shaken(model):
    """Weights that start at zero would hide a change in how they are used."""
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return model.eval()


def freeze(folder, encoder):
    torch.manual_seed(0)
    relations = ("sued", "NA", "left")
    span = shaken(FewShotTripleModel.from_encoder(encoder, match_size=8, threshold=0.25))
    torch.manual_seed(3)  # under most seeds a random tagger finds no triple
    mpe = shaken(FewShotTripleModel.from_encoder(encoder, method="mpe"))
    checkpoints = {
        "extractor": hfre.Extractor.from_examples(EXAMPLES, model=span, precision="fp32"),
        "mpe": mpe,
        "pcnn": shaken(tiny_bag_model("pcnn", "mil", relations=relations, word_size=8)),
        "transformer": shaken(tiny_bag_model("transformer", "att", encoder, relations)),
        "factor-graph": tiny_factor_graph(relations=relations),
    }
    for name, checkpoint in checkpoints.items():
        checkpoint.save_pretrained(folder / name)
        (folder / name / "README.md").unlink()
    expected = {name: outputs(folder / name) for name in checkpoints}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with whole_folder(FROZEN / f"format-{FORMAT_VERSION}") as scratch, tempfile.TemporaryDirectory() as parent:
        freeze(scratch, save_tiny_encoder(Path(parent, "tiny-bert")))
