"""How to read a recording, in the form that the compiled part takes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

StrPath: TypeAlias = str | os.PathLike[str]

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    """The arguments of `open`, which describes them. An empty filter keeps every sample."""

    labels: Sequence[tuple[str, str]] = ()
    since: str | None = None
    until: str | None = None
    events: Sequence[str] = ()
    time: str | None = None
    cpus: Sequence[int] = ()
    pids: Sequence[int] = ()
    tids: Sequence[int] = ()
    comms: Sequence[str] = ()
    dsos: Sequence[str] = ()
    symbols: Sequence[str] = ()
    weight_by: str | None = None
    no_inline: bool = False
    no_demangle: bool = False
    interpreter_frames: bool = False
    symfs: StrPath | None = None
    kallsyms: StrPath | None = None
    vmlinux: StrPath | None = None
    buildid_dir: StrPath | None = None
    jobs: int | None = None
    force: bool = False


def one_or_more(argument: str, given: T | Iterable[T] | None) -> list[T]:
    """The values of an argument that takes one, or any iterable of them."""
    if given is None:
        return []
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return [given]
    values = list(given)
    if not values:
        # It would be taken for no filter at all.
        raise ValueError(f"{argument} is empty; give at least one, or None")
    return values
