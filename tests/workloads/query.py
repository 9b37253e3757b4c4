"""Runs the SQL on standard input in DuckDB, and prints its rows as JSON.

With the argument `totals` it prints each event's total as Polars and as pyarrow read it instead,
and Polars writes each stack's to `polars.parquet`.
The engines are imported by name, as the type checker does not have them.
"""

import json
import sys
from importlib import import_module

if sys.argv[1:] == ["totals"]:
    polars = import_module("polars")
    samples = polars.scan_parquet("profiles/samples", hive_partitioning=True)
    stacks = polars.scan_parquet("profiles/stacks", hive_partitioning=True)
    joined = samples.join(stacks, on=["recording_id", "stack_id"])
    by_polars = dict(joined.group_by("event").agg(polars.col("period").sum()).collect().rows())
    by_stack = joined.group_by("event", "unit", "comm", "frames", "cut")
    by_stack.agg(polars.col("period").sum()).collect().write_parquet("polars.parquet")
    table = import_module("pyarrow.parquet").read_table("profiles/samples")
    sums = table.group_by("event").aggregate([("period", "sum")]).to_pylist()
    print(json.dumps([by_polars, {row["event"]: row["period_sum"] for row in sums}]))
else:
    duckdb = import_module("duckdb")
    for name in ["samples", "stacks", "recordings"]:
        duckdb.sql(f"CREATE VIEW {name} AS FROM 'profiles/{name}/**/*.parquet'")
    result = duckdb.sql(sys.stdin.read())
    print(json.dumps(result.fetchall() if result is not None else None))
