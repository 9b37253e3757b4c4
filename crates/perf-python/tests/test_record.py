"""`with perf_cli.record()`."""

import collections
import os
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

import perf_cli
from support import HOT, HOT_FUNCTION, reported_totals


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def outside():
    spin(0.1)


def inside():
    spin(0.2)


def in_old_thread(go):
    go.wait()
    spin(0.2)


def in_new_thread():
    spin(0.2)


def seconds_in(recording):
    seconds = collections.Counter()
    for sample in recording:
        for function in {frame.function for frame in sample.stack.frames}:
            seconds[function] += sample.period / 1e9
    return seconds


def open_files():
    return len(os.listdir("/proc/self/fd"))


def open_events():
    links = Path("/proc/self/fd").iterdir()
    return sum("perf_event" in os.path.realpath(link) for link in links)


def signal_masks():
    lines = Path("/proc/self/status").read_text().splitlines()
    return [line for line in lines if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]


class Record(unittest.TestCase):
    def test_it_has_the_block_its_threads_and_its_children_and_nothing_else(self):
        go = threading.Event()
        old = threading.Thread(target=in_old_thread, args=[go])
        new = threading.Thread(target=in_new_thread)
        old.start()
        outside()
        with perf_cli.record(events="task-clock") as recording:
            inside()
            go.set()
            old.join()
            new.start()
            new.join()
            subprocess.run([HOT], check=True)
        outside()

        seconds = seconds_in(recording)
        for function in ["inside", "in_old_thread", "in_new_thread"]:
            self.assertGreater(seconds[function], 0.1, function)
        self.assertIn(HOT_FUNCTION, seconds)
        self.assertNotIn("outside", seconds)
        threads = {sample.tid for sample in recording if sample.pid == os.getpid()}
        self.assertEqual(threads, {os.getpid(), old.native_id, new.native_id})

    def test_a_file_is_kept_for_the_command(self):
        with perf_cli.record(events="task-clock", frequency=100, output="kept.data") as recording:
            inside()
        periods = [sample.period for sample in recording]
        self.assertEqual(set(periods), {10_000_000})
        self.assertEqual(list(reported_totals("-i kept.data").values()), [sum(periods)])

    def test_signals_are_left_alone(self):
        # The C library installs a handler of its own with the first thread.
        thread = threading.Thread()
        thread.start()
        thread.join()
        before = signal_masks()
        with perf_cli.record():
            self.assertEqual(signal_masks(), before)

    def test_a_block_that_raises_is_stopped_and_can_be_read(self):
        with self.assertRaises(KeyboardInterrupt), perf_cli.record() as recording:
            self.assertGreater(open_events(), 0)
            inside()
            raise KeyboardInterrupt
        self.assertEqual(open_events(), 0)
        self.assertIn("inside", seconds_in(recording))
        before = open_files()
        del recording
        self.assertLess(open_files(), before)

    def test_a_forked_child_leaves_the_block_without_ending_the_recording(self):
        with perf_cli.record() as recording:
            child = os.fork()
            if child:
                os.waitpid(child, 0)
                inside()
        if not child:
            os._exit(0)
        self.assertIn("inside", seconds_in(recording))

    def test_python_can_exit_while_it_records(self):
        code = "import perf_cli; block = perf_cli.record(); block.__enter__()"
        subprocess.run([sys.executable, "-c", code], check=True, timeout=60)

    def test_misuse_is_refused(self):
        for arguments, kind, cause in [
            ({"events": "no-such-event"}, perf_cli.Error, "no-such-event"),
            ({"output": "absent/perf.data"}, perf_cli.Error, "its folder does not exist"),
            ({"output": "."}, ValueError, "must be a file"),
            ({"frequency": 0}, ValueError, "frequency"),
        ]:
            with self.assertRaisesRegex(kind, cause), perf_cli.record(**arguments):
                self.fail("the block ran")
        with perf_cli.record() as recording:
            self.assertRaisesRegex(perf_cli.Error, "unfinished", recording.samples)
            self.assertRaisesRegex(perf_cli.Error, "already", perf_cli.record().__enter__)
