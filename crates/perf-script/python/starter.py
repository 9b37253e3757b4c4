"""Prints each event. Edit it, and run it with `perf-cli script -s perf-script.py`."""

import os
import sys
from typing import Any, Dict

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

from Core import *  # noqa: E402, F401, F403


def trace_begin() -> None:
    print("in trace_begin")


def trace_end() -> None:
    print("in trace_end")


# TRACEPOINT HANDLERS
def trace_unhandled(
    event_name: str, context: object, fields: Dict[str, Any], perf_sample_dict: Dict[str, Any]
) -> None:
    """Takes each tracepoint that has no handler of its own."""
    common = [fields[f"common_{name}"] for name in ("cpu", "s", "ns", "pid", "comm")]
    cpu, secs, nsecs, pid, comm = common
    own = {name: value for name, value in fields.items() if not name.startswith("common_")}
    print_event(event_name, cpu, secs, nsecs, pid, comm, own)
    print_details(perf_sample_dict)


def process_event(event: Dict[str, Any]) -> None:
    """Takes each sample that is not a tracepoint's."""
    print(event["ev_name"], event["comm"], event.get("symbol", "[unknown]"))
    print_details(event)


def print_event(
    name: str, cpu: int, secs: int, nsecs: int, pid: int, comm: str, fields: Dict[str, Any]
) -> None:
    print(f"{name:20} {cpu:5} {secs:05}.{nsecs:09} {pid:8} {comm:20} {join_items(fields)}")


def print_details(event: Dict[str, Any]) -> None:
    print(f"Sample: {{{join_items(dict(sorted(event['sample'].items())))}}}")
    for frame in event["callchain"]:
        line = f"\t[{frame['ip']:x}]"
        if "sym" in frame:
            line += f" {frame['sym']['name']}+{frame['sym_off']:#x} ({frame['dso']})"
        print(line)
    print()


def join_items(items: Dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in items.items())
