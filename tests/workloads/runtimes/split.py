"""Splits its CPU time among three functions, and prints the nanoseconds that each took.

With an argument it prints "ready", and begins once it can read the FIFO of that name.
"""

from __future__ import annotations

import sys
import time
import zlib
from collections.abc import Callable

TEXT = bytes(range(256)) * 1000
PACKER = zlib.compressobj()


class Work:
    def light(self) -> None:
        total = 0
        for number in range(400_000):
            total += number * number


def native() -> None:
    for _ in range(30):
        PACKER.compress(TEXT)


def heavy() -> None:
    # Short lists cause no page faults, whose time an ordinary user's samples would lack.
    for _ in range(300):
        sorted(range(2000), key=lambda number: number % 100)


def run(seconds: float) -> None:
    parts: list[Callable[[], None]] = [Work().light, native, heavy]
    taken = {part.__name__: 0 for part in parts}
    while sum(taken.values()) < seconds * 1e9:
        for part in parts:
            start = time.thread_time_ns()
            part()
            taken[part.__name__] += time.thread_time_ns() - start
    for name, nanoseconds in taken.items():
        print(name, nanoseconds)


if len(sys.argv) > 1:
    print("ready", flush=True)
    with open(sys.argv[1], encoding="utf-8") as fifo:
        fifo.read()
run(2)
