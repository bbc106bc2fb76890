"""The errors that a user can mend. The command line prints them without a traceback and exits 2."""


class InputError(ValueError):
    """Bad data, a bad option or a bad checkpoint. The message names the place, the cause and the remedy."""


def require_fraction(option: str, value: float | None) -> None:
    if value is not None and not 0 <= value <= 1:
        raise InputError(f"{option} is {value}. It must be between 0 and 1.")
