"""What the cases share. `tests/e2e/python_package.rs` runs them, each module in an empty folder."""

import os
import subprocess

PERF_CLI = os.environ["PERF_CLI"]

# `tests/workloads/hot.c`, and the function that takes its time.
HOT = os.environ["HOT"]
HOT_FUNCTION = "hot_leaf"


def command(words, *more):
    """What perf-cli prints. It would record into a pipe for its output, unless given -o."""
    arguments = [PERF_CLI, *words.split(), *more]
    return subprocess.run(arguments, stdout=subprocess.PIPE, check=True).stdout


def record_hot(path="perf.data", flags="-e task-clock:u"):
    return command(f"record -q -g -o {path} {flags} --", HOT, "--thread")


def reported_totals(flags=""):
    """The sum of each event's periods, by `perf-cli report`."""
    lines = command(f"report --stdio --no-children -g none {flags}").decode().splitlines()
    events = [line.split("'")[1] for line in lines if line.startswith("# Samples:")]
    totals = [int(line.split()[-1]) for line in lines if line.startswith("# Event count")]
    return dict(zip(events, totals, strict=True))
