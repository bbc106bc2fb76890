"""The errors that a user can mend. The command line prints them without a traceback and exits 2."""


class InputError(ValueError):
    """Bad data, a bad option or a bad checkpoint. The message names the place, the cause and the remedy."""
