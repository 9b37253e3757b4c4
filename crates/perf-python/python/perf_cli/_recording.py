"""A recording, and the ways to read it."""

from collections.abc import Iterator

from perf_cli import _native
from perf_cli._errors import Error
from perf_cli._flame_graph import FlameGraph
from perf_cli._samples import Sample, samples_of


class Table:
    """Rows for any library that takes Arrow's PyCapsule interface.

    Give it to `pyarrow.table` or `polars.DataFrame`, or name its variable in a query of DuckDB's.
    It holds no rows: each use reads the recording again, as fast as the rows are taken.
    """

    def __init__(self, source: _native.Source, *, samples: bool) -> None:
        self._source = source
        self._samples = samples

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The protocol leaves it to the reader to cast to the schema that it has requested.
        return _native.arrow_stream(self._source, samples=self._samples)

    def __repr__(self) -> str:
        rows = "samples" if self._samples else "stacks"
        return f"<perf_cli.Table of the {rows} of {self._source.name}>"


class Recording:
    """What `open` and `record` give. It can be read any number of times, also at once."""

    def __init__(self, source: _native.Source | None) -> None:
        # `record` sets it when its block ends.
        self._source = source

    def samples(self) -> Table:
        """A row for each sample, with the columns of a data set's table `samples`."""
        return Table(self._finished(), samples=True)

    def stacks(self) -> Table:
        """A row for each stack of those. Join the two on `recording_id` and `stack_id`."""
        return Table(self._finished(), samples=False)

    def __iter__(self) -> Iterator[Sample]:
        """The samples with their stacks, each recording's in order of time."""
        return samples_of(self._finished())

    def flamegraph(
        self,
        *,
        title: str | None = None,
        reverse: bool = False,
        inverted: bool = False,
        wall: bool = False,
    ) -> FlameGraph:
        """Draws the first event that has samples.

        Args:
            title: The heading, in place of the recording's name.
            reverse: Merges stacks from their innermost frames.
            inverted: Hangs the graph from the top.
            wall: Shows time on and off the CPU, of a recording made with --off-cpu.
        """
        source = self._finished()
        title = source.name if title is None else title
        return FlameGraph(
            _native.flame_graph(source, title=title, reverse=reverse, inverted=inverted, wall=wall)
        )

    def __repr__(self) -> str:
        return f"<perf_cli.Recording: {self._source.name if self._source else 'unfinished'}>"

    def _finished(self) -> _native.Source:
        if self._source is None:
            raise Error("the recording is unfinished; read it after its `with` block")
        return self._source
