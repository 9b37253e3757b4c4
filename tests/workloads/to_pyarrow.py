"""Reads a recording's samples into pyarrow, and prints their number and what that cost.

`table` and `no-inline` give the seconds from opening to a whole table. `stream` keeps no batch,
and gives the MB by which the peak of memory has grown since the imports.
"""

import sys
import time
from pathlib import Path

import perf_cli
import pyarrow


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


mode, path = sys.argv[1:]
if mode == "stream":
    before = peak_megabytes()
    reader = pyarrow.RecordBatchReader.from_stream(perf_cli.open(path).samples())
    rows = sum(batch.num_rows for batch in reader)
    print(rows, peak_megabytes() - before)
else:
    # The first table makes pyarrow import pandas.
    pyarrow.table({"warm": [1]})
    start = time.perf_counter()
    table = pyarrow.table(perf_cli.open(path, no_inline=mode == "no-inline").samples())
    print(table.num_rows, time.perf_counter() - start)
