"""A perf script that adds up the reads in a recording of reader.c, and counts its other calls."""

from collections import Counter
from typing import Any

totals: "Counter[str]" = Counter()


def syscalls__sys_enter_read(
    name: str, context: object, cpu: int, secs: int, nsecs: int, pid: int, comm: str,
    callchain: object, number: int, fd: int, buf: int, count: int,
) -> None:
    totals["bytes asked for"] += count


def syscalls__sys_exit_read(
    name: str, context: object, cpu: int, secs: int, nsecs: int, pid: int, comm: str,
    callchain: object, number: int, ret: int,
) -> None:
    totals["bytes read"] += ret


def trace_unhandled(name: str, context: object, fields: "dict[str, Any]") -> None:
    totals[name] += 1


def trace_end() -> None:
    for what, total in sorted(totals.items()):
        print(what, total)
