"""Runs a perf script: loads it, reports its handlers, and carries out the calls that come back.

The arguments are a socket's descriptor, the script, and the script's own arguments.
"""

from __future__ import annotations

import io
import os
import pickle
import select
import signal
import sys
from types import FrameType, ModuleType, TracebackType
from typing import NoReturn

import Core
import perf_script_survey as survey
import perf_script_templates
import perf_trace_context

EXEC_PATH = os.environ["PERF_EXEC_PATH"]
script = ModuleType("__main__")

# The pickle uses these, and define_names.
find_handler = vars(script).__getitem__
context = perf_trace_context.perf_script_context
intern = sys.intern
copier = perf_script_templates.copier


def define_names(event: str, field: str, delimiter: str | None, *names: tuple[int, str]) -> None:
    """Hands the names of a field's values to Core, or to the script's functions in its place."""
    functions = {**vars(Core), **vars(script)}
    if delimiter is None:
        functions["define_symbolic_field"](event, field)
        define_value = functions["define_symbolic_value"]
    else:
        functions["define_flag_field"](event, field, delimiter)
        define_value = functions["define_flag_value"]
    for value, name in names:
        define_value(event, field, value, name)


def main() -> None:
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    del sys.argv[:2]
    # Ours stay ahead of the modules of any perf that is installed.
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    try:
        try:
            run(descriptor)
        finally:
            if sys.stdout is not None and not sys.stdout.closed:
                sys.stdout.flush()
    except KeyboardInterrupt:
        remove_modules()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    except Exception as error:
        if isinstance(error, BrokenPipeError) and has_hung_up(1):
            # A reader such as `head` has seen enough. Python would flush again as it ends.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            return
        trace = without_driver(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(1)


def run(descriptor: int) -> None:
    vars(script).update(__file__=sys.argv[0], perf_script_context=context)
    sys.modules["__main__"] = script
    with open(sys.argv[0], "rb") as file:
        source = file.read()
    code = compile(source, sys.argv[0], "exec", dont_inherit=True)
    # Such a script would begin by creating its database.
    if survey.asks_for_database_export(source):
        refuse_database_export(descriptor)
    exec(code, vars(script))
    if vars(script).get("perf_db_export_mode"):
        refuse_database_export(descriptor)

    call_if_defined("trace_begin")
    with open(descriptor, "wb", closefd=False) as report:
        report.write(survey.report(code, vars(script)).encode())
    with open(descriptor, "rb") as calls:
        carry_out(calls)
    call_if_defined("trace_end")


def carry_out(calls: io.BufferedReader) -> None:
    """Calls the handlers, which loading the pickle does."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, await_the_end)
    try:
        pickle.load(calls)
    except (EOFError, pickle.UnpicklingError, ConnectionResetError) as error:
        is_the_scripts = without_driver(error.__traceback__) is not None
        if is_the_scripts or not has_hung_up(calls.fileno()):
            raise
        # The other end has failed and says why, or was killed.
        remove_modules()
        sys.exit(1)
    if signal.getsignal(signal.SIGINT) is await_the_end:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def await_the_end(number: int, frame: FrameType | None) -> None:
    """At a first Ctrl-C the other end stops sending, so that no handler is cut short."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def call_if_defined(name: str) -> None:
    handler = vars(script).get(name)
    if callable(handler):
        handler()


def refuse_database_export(descriptor: int) -> NoReturn:
    os.write(descriptor, b"database-export\n")
    sys.exit(1)


def has_hung_up(descriptor: int) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLERR | select.POLLHUP)
    return bool(poller.poll(0))


def without_driver(trace: TracebackType | None) -> TracebackType | None:
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    return trace


def remove_modules() -> None:
    """Clears up for a parent that may no longer be there to do so."""
    import shutil

    shutil.rmtree(EXEC_PATH, ignore_errors=True)
