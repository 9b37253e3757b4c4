"""Opens recordings."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime

from perf_cli._native import Source
from perf_cli._recording import Recording
from perf_cli._settings import Settings, StrPath, one_or_more

# More threads than this only cost memory.
MAX_JOBS = 1024


def open(
    path: StrPath = "perf.data",
    *,
    merge: StrPath | Iterable[StrPath] = (),
    labels: Mapping[str, str | Iterable[str]] | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    events: str | Iterable[str] | None = None,
    time: str | None = None,
    cpus: int | Iterable[int] | None = None,
    pids: int | Iterable[int] | None = None,
    tids: int | Iterable[int] | None = None,
    comms: str | Iterable[str] | None = None,
    dsos: str | Iterable[str] | None = None,
    symbols: str | Iterable[str] | None = None,
    weight_by: str | None = None,
    no_inline: bool = False,
    no_demangle: bool = False,
    interpreter_frames: bool = False,
    symfs: StrPath | None = None,
    kallsyms: StrPath | None = None,
    vmlinux: StrPath | None = None,
    buildid_dir: StrPath | None = None,
    jobs: int | None = None,
    force: bool = False,
) -> Recording:
    """Opens whatever `perf-cli report -i` takes. A sample must pass every filter.

    Args:
        path: A recording, an archive, a data set, a query's result in Parquet, or "-" for
            standard input. A pipe is read to its end here, into a temporary file.
        merge: More of those, to read with it.
        labels: Only recordings that have, for each of these keys, its value or one of its values.
        since: Only samples from this time on: a datetime, or text such as "09:30" or "10m".
        until: Only samples before this time.
        events: Only these events, such as "cycles" or "sched:sched_switch".
        time: Only these times: "START,STOP" in seconds, or shares such as "10%-40%".
        cpus: Only these CPUs.
        pids: Only these processes.
        tids: Only these threads.
        comms: Only threads with these names.
        dsos: Only samples in these programs and libraries.
        symbols: Only samples in these functions.
        weight_by: The field of a tracepoint or probe that is a sample's period.
        no_inline: Gives inlined functions no frames, and reads no source lines.
        no_demangle: Leaves names as the compiler encoded them.
        interpreter_frames: Keeps the interpreter's own frames among Python's.
        symfs: The folder under which to look for binaries.
        kallsyms: A copy of the recorded kernel's /proc/kallsyms.
        vmlinux: The recorded kernel.
        buildid_dir: The build-ID cache, in place of $PERF_BUILDID_DIR or ~/.debug.
        jobs: How many threads to use, in place of one for each CPU.
        force: Reads a file that belongs to another user.

    Raises:
        Error: It cannot be read, or cannot answer a filter.
    """
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise ValueError(f"jobs must be from 1 to {MAX_JOBS}")
    settings = Settings(
        labels=label_pairs(labels or {}),
        since=time_text(since),
        until=time_text(until),
        events=one_or_more("events", events),
        time=time,
        cpus=one_or_more("cpus", cpus),
        pids=one_or_more("pids", pids),
        tids=one_or_more("tids", tids),
        comms=one_or_more("comms", comms),
        dsos=one_or_more("dsos", dsos),
        symbols=one_or_more("symbols", symbols),
        weight_by=weight_by,
        no_inline=no_inline,
        no_demangle=no_demangle,
        interpreter_frames=interpreter_frames,
        symfs=symfs,
        kallsyms=kallsyms,
        vmlinux=vmlinux,
        buildid_dir=buildid_dir,
        jobs=jobs,
        force=force,
    )
    others = [merge] if isinstance(merge, str | os.PathLike) else list(merge)
    name = f"{name_of(path)} and {len(others)} more" if others else name_of(path)
    return Recording(Source(name, [path, *others], settings))


def label_pairs(labels: Mapping[str, str | Iterable[str]]) -> list[tuple[str, str]]:
    pairs = []
    for key, values in labels.items():
        if values is None:
            raise TypeError(f"labels[{key!r}] must be text")
        chosen: list[str] = one_or_more(f"labels[{key!r}]", values)
        pairs += [(key, value) for value in chosen]
    return pairs


def time_text(time: datetime | str | None) -> str | None:
    """A datetime that has no zone is local, as it is to Python."""
    return time.astimezone().isoformat() if isinstance(time, datetime) else time


def name_of(path: StrPath) -> str:
    """What messages and titles call it. A path need not be UTF-8."""
    name = os.fsencode(path).decode(errors="backslashreplace")
    return "standard input" if name == "-" else name
