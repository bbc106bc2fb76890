"""The `hfre` command. Each subcommand is a function in its own module, imported only when it runs."""

import logging
import os
import sys
from collections.abc import Sequence

import cyclopts
import transformers
from safetensors import SafetensorError

from hfre.cli import config_file
from hfre.data.io.writing import print_in_utf8
from hfre.errors import InputError
from hfre.parallel import is_main_process

_COMMANDS = {
    "extract": "Find triples in text.",
    "graph": "Merge triples into a graph of facts.",
    "evaluate": "Score a model on labelled data.",
    "review": "Estimate quality from the examples, and find mislabelled ones.",
    "audit": "Find wrong labels, and suggest better ones.",
    "align": "Label raw text from a table of facts.",
    "convert": "Read any known format and write records.",
    "export": "Write a model's encoder as ONNX.",
    "push": "Upload a model or an extractor to the Hub.",
}
_TRAIN_COMMANDS = {
    "fewshot": "Train a model that extracts new relations from a few examples.",
    "bags": "Train a neural model on distant labels.",
    "factor-graph": "Train a factor graph on distant labels.",
}
_UNSHARED = {"align", "convert", "export", "push"}  # under `accelerate launch`, the first process does all the work


def build_app() -> cyclopts.App:
    app = cyclopts.App(
        name="hfre",
        help="Turn text into (head, relation, tail) triples, without a labelled corpus.",
        default_parameter=cyclopts.Parameter(negative=(), consume_multiple=True),
        result_action="return_none",
    )
    train = app.command(cyclopts.App(name="train", help="Train a model.", help_epilogue=config_file.HELP))
    for name, summary in _COMMANDS.items():
        app.command(f"hfre.cli.{name}:{name}", name=name, help=summary)
    for name, summary in _TRAIN_COMMANDS.items():
        train.command(f"hfre.cli.train:{name.replace('-', '_')}", name=name, help=summary)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Results go to standard output, and all else to standard error. Bad input exits 2 with one message."""
    log, handler = logging.getLogger("hfre"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO if is_main_process() else logging.ERROR)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print_in_utf8()
    try:
        app = build_app()
        arguments = config_file.apply_config_file(app, arguments)
        if is_main_process() or _UNSHARED.isdisjoint(arguments[:1]):
            app(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, cyclopts.CycloptsError, OSError, SafetensorError) as error:
        print(f"hfre: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
