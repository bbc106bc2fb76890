from hfre.cli.report import arrow, print_scores, printable
from hfre.extraction.extractor import Extractor
from hfre.parallel import is_main_process


def review(
    examples: str,
    /,
    *,
    model: str | None = None,
    symmetric: tuple[str, ...] = (),
    wanted_precision: float | None = None,
) -> None:
    """Estimate quality from the examples alone, by leave-one-out, and list those that look mislabelled.

    Parameters
    ----------
    examples
        At least ten examples, such as a table of text, head, relation and tail.
    model
        A few-shot checkpoint. The default is the bundled model.
    symmetric
        The relations that hold both ways.
    wanted_precision
        Also print a threshold at which the examples reach this precision with the most recall.
    """
    found = Extractor.from_examples(examples, model, symmetric=symmetric).review()
    scores = {"examples": found.examples, "precision": found.precision, "recall": found.recall, "f1": found.f1}
    print_scores(scores | ({} if wanted_precision is None else {"threshold": found.threshold_for(wanted_precision)}))
    for suspect in found.suspects if is_main_process() else ():
        print(f"\n{printable(suspect.text)}")
        print(f"  labelled   {arrow(suspect.triple)}\n  reads as   {arrow(suspect.suggested)}")
