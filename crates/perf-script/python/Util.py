"""Times, statistics, and the names of system calls and errors.

Scripts say `from Util import *` and rely on all that this brings, `errno` and `os` included.
"""

import errno
import os
from typing import Any as _Any

NSECS_PER_SEC = 1_000_000_000

# From <linux/futex.h>.
FUTEX_WAIT = 0
FUTEX_WAKE = 1
FUTEX_PRIVATE_FLAG = 128
FUTEX_CLOCK_REALTIME = 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)

# Those of the recording's architecture, which are put beside this file for each run.
with open(os.path.join(os.path.dirname(__file__), "system_calls.txt"), encoding="utf-8") as _table:
    _SYSTEM_CALLS = {int(number): name for number, name in map(str.split, _table)}


def avg(total: float, n: float) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    """A time in nanoseconds, from its two parts."""
    return secs * NSECS_PER_SEC + nsecs


def nsecs_secs(nsecs: int) -> int:
    """The whole seconds of a time."""
    return nsecs // NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    """The nanoseconds that are left."""
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    """A time in seconds, with nine decimals."""
    return "%5d.%09d" % divmod(nsecs, NSECS_PER_SEC)


def add_stats(dict: "dict[_Any, tuple[float, float, float, int]]", key: _Any, value: float) -> None:
    """Updates the least, the greatest, the average and the count that are kept under `key`.

    So that scripts print what they do under perf, the average is not the mean: each new value
    weighs as much as all the earlier ones together.
    """
    least, greatest, average, count = dict.get(key) or (value, value, value, 0)
    if count:
        average = (average + value) / 2
    dict[key] = (min(least, value), max(greatest, value), average, count + 1)


def clear_term() -> None:
    print("\x1b[H\x1b[2J")


def syscall_name(id: int) -> str:
    """A system call's name, or else its number."""
    return _SYSTEM_CALLS.get(id) or str(id)


def strerror(nr: int) -> str:
    """An error's name, such as ENOENT, whatever its sign."""
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")
