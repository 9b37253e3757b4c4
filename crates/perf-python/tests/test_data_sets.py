"""Data sets, results of queries, and several recordings at once."""

import unittest
from pathlib import Path

import duckdb
import perf_cli
import pyarrow
import pyarrow.parquet
from support import command, record_hot, reported_totals

ID = "recording_id"


def setUpModule():
    for name in ["old", "new"]:
        record_hot(f"{name}.data")
        command(f"export -q --format parquet -o profiles -i {name}.data --label version={name}")


def stored(table):
    files = Path("profiles", table).glob("*/*.parquet")
    tables = [pyarrow.parquet.ParquetFile(file).read() for file in files]
    return pyarrow.concat_tables(tables).sort_by(ID)


def total(recording):
    return sum(sample.period for sample in recording)


def reported(flags):
    return sum(reported_totals(flags).values())


class DataSets(unittest.TestCase):
    def test_one_gives_the_rows_that_it_stores(self):
        recording = perf_cli.open("profiles")
        self.assertEqual(pyarrow.table(recording.stacks()).sort_by(ID), stored("stacks"))
        samples, expected = pyarrow.table(recording.samples()).sort_by(ID), stored("samples")
        self.assertEqual(samples, expected)
        self.assertEqual(
            recording.flamegraph().svg.encode(), command("flamegraph -i profiles -o -")
        )

    def test_labels_and_times_choose_samples(self):
        old, new = reported("-i old.data"), reported("-i new.data")
        start = next(iter(perf_cli.open("new.data"))).timestamp
        for arguments, expected in [
            ({"labels": {"version": "new"}}, new),
            ({"labels": {"version": ["old", "new"]}}, old + new),
            ({"since": start}, new),
            ({"since": "1h", "until": start.astimezone().replace(tzinfo=None)}, old),
        ]:
            with self.subTest(arguments):
                self.assertEqual(total(perf_cli.open("profiles", **arguments)), expected)

    def test_merged_recordings_count_once_each(self):
        both = reported("-i profiles")
        merged = perf_cli.open("old.data", merge=Path("new.data"))
        self.assertEqual(total(merged), both)
        expected = command("flamegraph -i old.data --merge new.data -o -")
        self.assertEqual(merged.flamegraph().svg.encode(), expected)
        with self.assertWarnsRegex(perf_cli.RecordingWarning, "counts once"):
            self.assertEqual(total(perf_cli.open("profiles", merge=["old.data"])), both)

    def test_the_result_of_a_query(self):
        recording, connection = perf_cli.open("old.data"), duckdb.connect()
        connection.register("samples", recording.samples())
        connection.register("stacks", recording.stacks())
        connection.sql(
            "SELECT frames, sum(period)::BIGINT AS weight "
            "FROM samples JOIN stacks USING (recording_id, stack_id) GROUP BY ALL"
        ).write_parquet("result.parquet")
        self.assertEqual(total(perf_cli.open("result.parquet")), reported("-i old.data"))

    def test_what_cannot_be_answered(self):
        for arguments, cause in [
            ({"labels": {"version": "next"}}, "its values are new, old"),
            ({"since": "soon"}, 'since="soon"'),
            ({"merge": "absent"}, "cannot read absent"),
            ({"no_demangle": True}, "leave out `no_demangle`"),
        ]:
            self.assertRaisesRegex(perf_cli.Error, cause, perf_cli.open, "profiles", **arguments)
        Path("newer").mkdir()
        Path("newer/_perf_cli.json").write_text('{"version":2}')
        self.assertRaisesRegex(perf_cli.Error, "of version 2", perf_cli.open, "newer")
