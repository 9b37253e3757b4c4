"""Linux perf recordings as Arrow tables, Python values and flame graphs.

>>> recording = perf_cli.open("perf.data")
>>> pyarrow.table(recording.samples())
>>> recording.flamegraph().save("flamegraph.svg")

`record` makes a recording of a block of code.
"""

from perf_cli._errors import Error, RecordingWarning
from perf_cli._flame_graph import FlameGraph
from perf_cli._native import VERSION
from perf_cli._open import open
from perf_cli._record import record
from perf_cli._recording import Recording, Table
from perf_cli._samples import Frame, Sample, Stack

__version__ = VERSION

__all__ = [
    "Error",
    "FlameGraph",
    "Frame",
    "Recording",
    "RecordingWarning",
    "Sample",
    "Stack",
    "Table",
    "open",
    "record",
]
