"""Calls getppid from many kinds of stack, and prints each as Python itself sees it."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType


def mark() -> int:
    places = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
        places.append(f"{name} {frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    os.write(1, (";".join(places) + "\n").encode())
    return os.getppid()


class Größe:
    def __init__(self) -> None:
        mark()

    def 測る(self) -> None:
        def 𠀀() -> list[int]:
            return sorted([1], key=lambda _: mark())

        𠀀()


def produce() -> Iterator[int]:
    yield 0
    yield mark()


async def wait() -> None:
    await asyncio.sleep(0)
    mark()


async def serve() -> None:
    await asyncio.gather(wait(), wait())


def recurse(depth: int) -> int:
    return recurse(depth - 1) if depth else mark()


def in_child(_: int) -> None:
    # The recorder hears of a process a moment after it has started.
    time.sleep(0.5)
    mark()


def in_handler() -> None:
    try:
        raise KeyError
    except KeyError:
        mark()


time.sleep(1)
# Often enough for the interpreter to specialise the calls.
for _ in range(20):
    Größe().測る()
sum(produce())
asyncio.run(serve())
recurse(900)
in_handler()
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(in_child, range(2))
threads = [threading.Thread(target=Größe().測る) for _ in range(8)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
# Each of these is freed at once, and the next takes its memory.
for number in range(100, 300):
    source = "\n" * (number % 2 * 300) + f"def f{number}(): mark()\nf{number}()"
    exec(compile(source, f"<made {number}>", "exec"), {"mark": mark})
