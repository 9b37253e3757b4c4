"""Bad input raises an exception that names the cause, and doubtful data a warning."""

import os
import shutil
import struct
import unittest
import warnings
from pathlib import Path

import duckdb
import perf_cli
import polars
import pyarrow
from support import record_hot

LOST_RECORD = 2


def setUpModule():
    record_hot()


class Exceptions(unittest.TestCase):
    def test_what_cannot_be_opened(self):
        Path("text").write_text("This is no recording, though it is long enough to be one.")
        shutil.copy("perf.data", "theirs.data")
        os.chown("theirs.data", 65534, 65534)
        for arguments, cause in [
            ({"path": "absent"}, "cannot read absent: No such file"),
            ({"path": "odd\x1b\udcff"}, r"odd\x1b"),
            ({"path": "text"}, "cannot read text: "),
            ({"path": "theirs.data"}, "force=True"),
            ({"events": "cycles"}, "no event `cycles`. Its events are: task-clock:u"),
            ({"time": "soon"}, 'time="soon"'),
            ({"cpus": 0}, "--sample-cpu"),
            ({"weight_by": "count"}, "count"),
            ({"symfs": "absent"}, 'symfs="absent": No such file'),
            ({"kallsyms": "absent"}, "kallsyms="),
            ({"vmlinux": "absent"}, "vmlinux="),
        ]:
            with self.subTest(cause):
                with self.assertRaises(perf_cli.Error) as raised:
                    perf_cli.open(**arguments)
                self.assertIn(cause, str(raised.exception))
        self.assertEqual(list(perf_cli.open("theirs.data", force=True)), list(perf_cli.open()))

    def test_wrong_arguments(self):
        self.assertRaisesRegex(ValueError, "comms is empty", perf_cli.open, comms=[])
        self.assertRaisesRegex(ValueError, "jobs", perf_cli.open, jobs=0)
        self.assertRaisesRegex(TypeError, "pids", perf_cli.open, pids="1")
        self.assertRaisesRegex(perf_cli.Error, "--off-cpu", perf_cli.open().flamegraph, wall=True)

    def test_a_failure_in_a_stream_reaches_its_reader(self):
        recording = perf_cli.open(shutil.copy("perf.data", "brief.data"))
        os.remove("brief.data")
        cause = "cannot read brief.data: .*No such file"
        self.assertRaisesRegex(perf_cli.Error, cause, list, recording)
        self.assertRaisesRegex(OSError, cause, pyarrow.table, recording.samples())
        self.assertRaisesRegex(Exception, cause, polars.DataFrame, recording.samples())
        query = duckdb.from_arrow(recording.samples())
        self.assertRaisesRegex(duckdb.Error, cause, query.fetchall)


class Warnings(unittest.TestCase):
    def test_a_loss_is_told_by_every_way_of_reading(self):
        # A header, an event's ID, the number lost, and then a thread and a time.
        loss = struct.pack("=IHHQQiiQ", LOST_RECORD, 0, 40, 0, 4321, 1, 1, 1)
        Path("lossy.data").write_bytes(record_hot("-") + loss)
        recording = perf_cli.open("lossy.data")
        for read in [
            lambda: list(recording),
            lambda: pyarrow.table(recording.samples()),
            lambda: polars.DataFrame(recording.stacks()),
            lambda: duckdb.from_arrow(recording.samples()).fetchnumpy(),
            recording.flamegraph,
        ]:
            with self.assertWarnsRegex(perf_cli.RecordingWarning, "4,?321"):
                read()

    def test_one_is_at_the_callers_line_and_can_be_an_error(self):
        whole = Path("perf.data").read_bytes()
        Path("cut.data").write_bytes(whole[: len(whole) // 2])
        with self.assertWarnsRegex(perf_cli.RecordingWarning, "cut short") as caught:
            perf_cli.open("cut.data")
        self.assertEqual(caught.filename, __file__)
        with warnings.catch_warnings(action="error"):
            self.assertRaises(perf_cli.RecordingWarning, perf_cli.open, "cut.data")
