"""Every way of reading gives what the command gives."""

import collections
import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import duckdb
import perf_cli
import polars
import pyarrow
import pyarrow.parquet
from support import HOT, HOT_FUNCTION, command, record_hot, reported_totals


def setUpModule():
    record_hot(flags="-e task-clock:u,page-faults:u --sample-cpu -d")
    command("export -q --format parquet -o profiles")


def stored(table, folder="profiles"):
    [file] = Path(folder, table).glob("*/*.parquet")
    return pyarrow.parquet.ParquetFile(file).read()


def totals(samples):
    sums = collections.Counter()
    for sample in samples:
        sums[sample.event] += sample.period
    return dict(sums)


class Tables(unittest.TestCase):
    def test_they_equal_those_of_a_data_set(self):
        command("export -q --format parquet -o plain --no-inline")
        for folder, arguments in [("profiles", {}), ("plain", {"no_inline": True, "jobs": 1})]:
            recording = perf_cli.open(**arguments)
            self.assertEqual(pyarrow.table(recording.samples()), stored("samples", folder))
            self.assertEqual(pyarrow.table(recording.stacks()), stored("stacks", folder))

    def test_three_engines_and_a_loop_agree_with_report(self):
        recording, expected = perf_cli.open(Path("perf.data")), reported_totals()
        self.assertEqual(len(expected), 2)
        samples, stacks = recording.samples(), recording.stacks()
        sums = pyarrow.table(samples).group_by("event").aggregate([("period", "sum")])
        self.assertEqual({row["event"]: row["period_sum"] for row in sums.to_pylist()}, expected)

        keys = ["recording_id", "stack_id"]
        joined = polars.DataFrame(samples).join(polars.DataFrame(stacks), on=keys)
        sums = joined.group_by("event").agg(polars.sum("period"))
        self.assertEqual(dict(sums.rows()), expected)

        query = duckdb.sql(
            "SELECT event, sum(period) FROM samples JOIN stacks USING (recording_id, stack_id) "
            "WHERE period <= (SELECT max(period) FROM samples) GROUP BY ALL"
        )
        self.assertEqual(dict(query.fetchall()), expected)
        self.assertEqual(totals(recording), expected)

    def test_a_loop_has_every_column(self):
        stacks = {row["stack_id"]: row for row in stored("stacks").to_pylist()}
        rows = stored("samples").to_pylist(maps_as_pydicts="strict")
        for sample, row in zip(perf_cli.open(), rows, strict=True):
            values = sample._asdict()
            stack, expected = values.pop("stack"), stacks[sample.stack_id]
            self.assertEqual(values, row)
            self.assertEqual([frame._asdict() for frame in stack.frames], expected["frames"])
            self.assertEqual(stack.cut, expected["cut"])

    def test_the_flame_graph_is_the_commands(self):
        recording = perf_cli.open(events="task-clock")
        draw = "flamegraph -i perf.data -e task-clock -o -"
        self.assertEqual(recording.flamegraph().svg.encode(), command(draw))
        recording.flamegraph(title="µ", reverse=True, inverted=True).save("graph.svg")
        expected = command(f"{draw} --title µ --reverse --inverted")
        self.assertEqual(Path("graph.svg").read_bytes(), expected)


class Filters(unittest.TestCase):
    def test_each_selects_what_its_flag_does(self):
        everything = list(perf_cli.open())
        last = everything[-1]
        for arguments, flags in [
            ({"events": "page-faults"}, "-e page-faults"),
            ({"time": "10%-40%"}, "--time 10%-40%"),
            ({"cpus": last.cpu}, f"-C {last.cpu}"),
            ({"pids": [last.pid, 1]}, f"--pid {last.pid},1"),
            ({"tids": iter([last.tid])}, f"--tid {last.tid}"),
            ({"comms": {last.comm}}, f"--comms {last.comm}"),
            ({"dsos": Path(HOT).name}, f"--dsos {Path(HOT).name}"),
            ({"symbols": HOT_FUNCTION}, f"--symbols {HOT_FUNCTION}"),
        ]:
            with self.subTest(flags):
                lines = command(f"export -i perf.data --format jsonl {flags}").splitlines()
                expected = [json.loads(line)["period"] for line in lines]
                self.assertEqual([sample.period for sample in perf_cli.open(**arguments)], expected)

    def test_one_that_keeps_nothing_is_named(self):
        for name, value in [("cpus", 9999), ("pids", 1), ("tids", 1), ("comms", "none")]:
            recording, said = perf_cli.open(**{name: value}), f"`{name}` keeps none"
            with self.assertWarnsRegex(perf_cli.RecordingWarning, said):
                table = pyarrow.table(recording.samples())
            self.assertEqual(table, stored("samples").slice(0, 0))
            self.assertRaisesRegex(perf_cli.Error, said, recording.flamegraph)


class Inputs(unittest.TestCase):
    def test_an_archive(self):
        command("archive -q -o all.tar.zst")
        self.assertEqual(pyarrow.table(perf_cli.open("all.tar.zst").stacks()), stored("stacks"))

    def test_a_pipe_can_be_read_twice(self):
        piped = record_hot("-")
        Path("pipe.data").write_bytes(piped)
        total = reported_totals("-i pipe.data")["task-clock:u"]
        code = (
            "import perf_cli, sys; recording = perf_cli.open(sys.argv[1])\n"
            "print([sum(sample.period for sample in recording) for _ in 'ab'])"
        )
        for path in ["-", "/dev/stdin"]:
            printed = subprocess.check_output([sys.executable, "-c", code, path], input=piped)
            self.assertEqual(json.loads(printed), [total, total])

    def test_a_path_outlasts_a_change_of_folder(self):
        recording, expected = perf_cli.open(), reported_totals()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir("/")
        self.assertEqual(totals(recording), expected)

    def test_a_removed_program_is_named_from_the_cache(self):
        shutil.copy(HOT, "gone")
        command("record -q -g -o gone.data -- ./gone")
        os.remove("gone")

        def functions(**arguments):
            samples = perf_cli.open("gone.data", **arguments)
            return {frame.function for sample in samples for frame in sample.stack.frames}

        self.assertIn(HOT_FUNCTION, functions())
        with self.assertWarnsRegex(perf_cli.RecordingWarning, "gone"):
            self.assertNotIn(HOT_FUNCTION, functions(buildid_dir="empty"))
