from collections.abc import Sequence
from typing import Any, Literal, final

from typing_extensions import Self

from perf_cli._settings import Settings, StrPath

__all__ = ["VERSION", "Columns", "Recorder", "Source", "arrow_stream", "flame_graph"]

VERSION: str

@final
class Source:
    def __new__(cls, name: str, paths: Sequence[StrPath], settings: Settings) -> Self: ...
    @property
    def name(self) -> str: ...

@final
class Columns:
    def __new__(cls, source: Source) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[Literal["samples", "stacks"], dict[str, list[Any]]]: ...

@final
class Recorder:
    def __new__(
        cls, path: StrPath, *, events: Sequence[str], frequency: int | None, notes_health: bool
    ) -> Self: ...
    def stop(self) -> None: ...

def arrow_stream(source: Source, *, samples: bool) -> object: ...
def flame_graph(
    source: Source, *, title: str, reverse: bool, inverted: bool, wall: bool
) -> str: ...
