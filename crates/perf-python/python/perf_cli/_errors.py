"""What the package raises and warns of."""

import inspect
import warnings

# `record` is entered and left through contextlib.
OURS = ("perf_cli", "contextlib")


class Error(Exception):
    """A recording cannot be made, read or drawn."""

    __module__ = "perf_cli"


class RecordingWarning(UserWarning):
    """The data may mislead: samples were lost, stacks are cut, names are missing, and the like."""

    __module__ = "perf_cli"


def warn(message: str) -> None:
    """Warns at the user's own line. Python shows a message only once for each line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in OURS:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RecordingWarning, stacklevel=level)
