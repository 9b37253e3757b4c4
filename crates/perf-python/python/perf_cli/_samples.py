"""Samples as plain values. Their fields are the columns of a data set's tables."""

import functools
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from perf_cli import _native


class Frame(NamedTuple):
    """A function in a stack. What is not known is None."""

    function: str | None
    file: str | None
    line: int | None
    library: str | None
    build_id: str | None
    offset: int | None
    kind: str
    inlined: bool


class Stack(NamedTuple):
    """Frames, innermost first, and why the outer ones are missing if they are."""

    frames: tuple[Frame, ...]
    cut: str | None


class Sample(NamedTuple):
    """A sample. What was not recorded is None."""

    recording_id: str
    event: str
    time_ns: int | None
    timestamp: datetime | None
    period: int
    unit: str
    pid: int | None
    tid: int | None
    cpu: int | None
    comm: str
    stack_id: int
    address: int | None
    weight: int | None
    cgroup: str | None
    executable: str | None
    systemd_unit: str | None
    container: str | None
    pod: str | None
    fields: dict[str, int | None]
    text_fields: dict[str, str]
    array_fields: dict[str, tuple[int, ...]]
    stack: Stack


def samples_of(source: _native.Source) -> Iterator[Sample]:
    """Equal stacks and equal frames are shared, so memory follows the number of distinct ones."""
    shared_frame = functools.cache(Frame._make)
    stacks: dict[int, Stack] = {}
    for table, columns in _native.Columns(source):
        ids = columns["stack_id"]
        if table == "stacks":
            for stack_id, frames, cut in zip(ids, columns["frames"], columns["cut"], strict=True):
                stacks[stack_id] = Stack(tuple(map(shared_frame, frames)), cut)
        else:
            columns["stack"] = [stacks[stack_id] for stack_id in ids]
            yield from map(Sample, *(columns[name] for name in Sample._fields))
