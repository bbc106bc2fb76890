"""`--config FILE`: a command's options from a TOML file."""

import argparse
import tomllib
from collections.abc import Sequence

import cyclopts

from hfre.errors import InputError
from hfre.files import expanded

HELP = "--config FILE reads any of these options from a TOML file. Those on the command line win."


def apply_config_file(app: cyclopts.App, arguments: Sequence[str] | None) -> list[str]:
    """Give `app` the file that `--config` names, and return the other arguments."""
    parser = argparse.ArgumentParser("hfre", add_help=False, allow_abbrev=False)
    parser.add_argument("--config", type=expanded)
    found, others = parser.parse_known_args(arguments)
    if found.config is not None:
        try:
            options = tomllib.loads(found.config.read_text("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{found.config} is not valid TOML: {error}.") from error
        options = {name.replace("_", "-"): value for name, value in options.items()}
        if {"--epochs", "--steps"} & {argument.split("=")[0] for argument in others}:  # either replaces both
            options = {name: value for name, value in options.items() if name not in ("epochs", "steps")}
        # Filed under the command: at the top level, cyclopts would take the key `train` for a command and skip it.
        for command in reversed(app.parse_commands(others)[0]):
            options = {command: options}
        app.config = cyclopts.config.Dict(options, source=str(found.config))
    return others
