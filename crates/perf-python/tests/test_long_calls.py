"""While a call waits, other threads run and Ctrl-C works. Work that nobody wants ends."""

import os
import signal
import struct
import sys
import threading
import time
import unittest
import warnings
from pathlib import Path

import duckdb
import perf_cli
import polars
import pyarrow
from support import record_hot

SAMPLE_RECORD = 9
END_OF_ROUND = struct.pack("=IHH", 68, 0, 8)
SAMPLES = 2_000_000


def setUpModule():
    """Makes a long recording by repeating a sample."""
    # A shell's background job inherits SIGINT as ignored, and Python leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    stream = record_hot("-")
    offset = 16
    while (header := struct.unpack_from("=IHH", stream, offset))[0] != SAMPLE_RECORD:
        offset += header[2]
    one_round = stream[offset : offset + header[2]] * 1000 + END_OF_ROUND
    with open("perf.data", "wb") as file:
        file.write(stream[:offset])
        file.writelines([one_round] * (SAMPLES // 1000))


def readers():
    """The IDs of the package's threads."""
    found = []
    for thread in Path("/proc/self/task").iterdir():
        try:
            if (thread / "comm").read_text() == "perf_cli\n":
                found.append(thread.name)
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def ways_to_read(recording):
    return {
        "loop": lambda: list(recording),
        "pyarrow": lambda: pyarrow.table(recording.samples()),
        "polars": lambda: polars.DataFrame(recording.samples()),
        "flame graph": recording.flamegraph,
    }


def ignoring_errors(read):
    """A library raises its own exception for a stream that fails. Ctrl-C must outlast that."""
    try:
        read()
    except Exception as error:
        # DuckDB may see the signal before we do.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        # Python acts on a pending signal at the latest here.
        signal.pthread_sigmask(signal.SIG_BLOCK, [])


class LongCalls(unittest.TestCase):
    def setUp(self):
        # Threads then take turns only where one gives up the GIL.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)

    def interrupt_when_reading(self):
        """The thread that does so can only see a reader if the call has released the GIL."""

        def interrupt():
            wait_until(readers)
            os.kill(os.getpid(), signal.SIGINT)

        wait_until(lambda: not readers())
        thread = threading.Thread(target=interrupt)
        thread.start()
        self.addCleanup(thread.join)

    def test_ctrl_c_ends_a_pass_before_its_end(self):
        # A pass that keeps nothing sends nothing, and only at its end warns of that.
        for name, read in ways_to_read(perf_cli.open(symbols="none")).items():
            with self.subTest(name):
                self.interrupt_when_reading()
                self.assertRaises(KeyboardInterrupt, ignoring_errors, read)
                wait_until(lambda: not readers())
                with warnings.catch_warnings(action="error"):
                    perf_cli.open()

    def test_ctrl_c_ends_a_query(self):
        query = duckdb.from_arrow(perf_cli.open().samples()).sum("period")
        self.interrupt_when_reading()
        self.assertRaises(KeyboardInterrupt, ignoring_errors, query.fetchall)

    def test_ctrl_c_ends_the_wait_for_a_silent_pipe(self):
        os.mkfifo("silent")
        with open("silent", "r+b", buffering=0):
            self.interrupt_when_reading()
            self.assertRaises(KeyboardInterrupt, perf_cli.open, "silent")

    def test_dropping_a_stream_ends_its_threads(self):
        recording = perf_cli.open()
        for start in [iter, lambda it: pyarrow.RecordBatchReader.from_stream(it.samples())]:
            stream = start(recording)
            next(stream)
            self.assertNotEqual(readers(), [])
            del stream
            wait_until(lambda: not readers())

    def test_a_stream_comes_in_many_batches(self):
        reader = pyarrow.RecordBatchReader.from_stream(perf_cli.open().samples())
        sizes = [batch.num_rows for batch in reader]
        self.assertEqual(sum(sizes), SAMPLES)
        self.assertLess(max(sizes), 20_000)
