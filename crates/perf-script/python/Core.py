"""Nested dictionaries, and the names of flags and symbolic values.

Scripts say `from Core import *` and rely on all that this brings, `defaultdict` included.
"""

from collections import defaultdict
from typing import Any as _Any

_TRACE_FLAGS = ["IRQS_OFF", "IRQS_NOSUPPORT", "NEED_RESCHED", "HARDIRQ", "SOFTIRQ"]


def autodict() -> "defaultdict[_Any, _Any]":
    """A dictionary in which a missing key gives another such dictionary."""
    return defaultdict(autodict)


flag_fields = autodict()
symbolic_fields = autodict()
trace_flags = {0: "NONE", **{1 << bit: name for bit, name in enumerate(_TRACE_FLAGS)}}


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    flag_fields[event_name][field_name]["delim"] = delim


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    flag_fields[event_name][field_name]["values"][value] = field_str


def define_symbolic_field(event_name: str, field_name: str) -> None:
    symbolic_fields[event_name].setdefault(field_name, autodict())


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    symbolic_fields[event_name][field_name]["values"][value] = field_str


def flag_str(event_name: str, field_name: str, value: int) -> str:
    """The names of the flags that are set in a field's value."""
    field = flag_fields[event_name][field_name]
    delimiter = field.get("delim")
    return _join_flags(field.get("values", {}), value, f" {delimiter} " if delimiter else "")


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    """The name of a field's value, or an empty string."""
    return str(symbolic_fields[event_name][field_name]["values"].get(value, ""))


def trace_flag_str(value: int) -> str:
    """The names of the flags in what perf_trace_context.common_flags gives."""
    return _join_flags(trace_flags, value, " | ")


def taskState(state: int) -> str:
    """The letter for a sched_switch's prev_state."""
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


def _join_flags(names: "dict[int, str]", value: int, separator: str) -> str:
    if value == 0:
        return names.get(0, "")
    found = []
    for mask in sorted(names):
        if mask and value & mask == mask:
            found.append(names[mask])
            value &= ~mask
    return separator.join(found)


class EventHeaders:
    """The arguments that every tracepoint's handler takes."""

    def __init__(
        self,
        common_cpu: int,
        common_secs: int,
        common_nsecs: int,
        common_pid: int,
        common_comm: str,
        common_callchain: "list[dict[str, _Any]]",
    ) -> None:
        self.cpu = common_cpu
        self.secs = common_secs
        self.nsecs = common_nsecs
        self.pid = common_pid
        self.comm = common_comm
        self.callchain = common_callchain

    def ts(self) -> int:
        """The time in nanoseconds."""
        return self.secs * 1_000_000_000 + self.nsecs

    def ts_format(self) -> str:
        """The time in seconds, to the microsecond."""
        return f"{self.secs}.{self.nsecs // 1000:06}"
