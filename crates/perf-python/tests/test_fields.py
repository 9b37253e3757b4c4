"""A tracepoint's fields."""

import unittest

import perf_cli
from support import command


def setUpModule():
    events = "raw_syscalls:sys_enter,syscalls:sys_exit_write,sched:sched_process_exec"
    copy = "/bin/dd if=/dev/zero of=/dev/null bs=123 count=5 status=none"
    command(f"record -q -o perf.data -e {events} -- {copy}")


class Fields(unittest.TestCase):
    def test_they_have_their_types(self):
        [start] = perf_cli.open(events="sched_process_exec")
        self.assertEqual(start.text_fields, {"filename": "/bin/dd"})
        self.assertEqual(start.fields["pid"], start.pid)
        sizes = [call.array_fields["args"][2] for call in perf_cli.open(events="sys_enter")]
        self.assertGreaterEqual(sizes.count(123), 10)

    def test_one_can_be_the_period(self):
        writes = perf_cli.open(events="sys_exit_write", weight_by="ret")
        self.assertEqual([(write.period, write.unit) for write in writes], [(123, "ret")] * 5)
