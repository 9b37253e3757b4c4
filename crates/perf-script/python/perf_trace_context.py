"""What a handler can ask about the current event, beyond its arguments."""

from __future__ import annotations

import linecache
import os
from typing import Any, Dict, NoReturn

__all__ = [
    "common_flags",
    "common_lock_depth",
    "common_pc",
    "perf_config_get",
    "perf_sample_insn",
    "perf_sample_srccode",
    "perf_sample_srcline",
    "perf_script_context",
    "perf_set_itrace_options",
]


class Context(Dict[str, Any]):
    """The answers for the current event, which come with it if the script may ask."""

    def __missing__(self, key: str) -> NoReturn:
        raise RuntimeError(
            "this function of perf_trace_context has no answer. Call it while an event is "
            "handled, and import it by name in the script's own file"
        )

    # To scripts it is opaque, and always there.
    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return "<perf script context>"


perf_script_context = Context()


def common_pc(context: Context) -> int:
    """The tracepoint's preemption count."""
    return int(context["common_pc"])


def common_flags(context: Context) -> int:
    """The tracepoint's flags, which Core.trace_flag_str names."""
    return int(context["common_flags"])


def common_lock_depth(context: Context) -> int:
    """The depth of the big kernel lock, or 0 since Linux has none."""
    return int(context["common_lock_depth"])


def perf_sample_insn(context: Context) -> bytes | None:
    """The sampled instruction, on x86."""
    instruction: bytes | None = context["instruction"]
    return instruction


def perf_sample_srcline(context: Context) -> tuple[str | None, int]:
    """The sampled instruction's source file and line."""
    return os.fsdecode(context["source_file"]) or None, context["source_line"]


def perf_sample_srccode(context: Context) -> tuple[str | None, int, str | None]:
    """The same, and the text of that line if the file can be read."""
    file, line = perf_sample_srcline(context)
    text = linecache.getline(file, line) if file and os.path.isfile(file) else ""
    return file, line, text.rstrip("\n") if text else None


def perf_set_itrace_options(context: Context, itrace_options: str) -> int:
    """Fails, with -1: what is decoded is settled by --itrace, before a script starts."""
    return -1


def perf_config_get(config_name: str) -> str | None:
    """None: there is no configuration file."""
    return None
