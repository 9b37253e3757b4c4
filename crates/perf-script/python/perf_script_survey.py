"""Finds out what a script takes, so that nothing else is built for it."""

from __future__ import annotations

import ast
import gc
import inspect
from types import CodeType, FunctionType
from typing import Any, Callable

import perf_trace_context

HANDLERS = {
    "process_event",
    "trace_unhandled",
    "context_switch",
    "throttle",
    "unthrottle",
    "auxtrace_error",
}
CONTEXT_FUNCTIONS = {
    "common_pc",
    "common_flags",
    "common_lock_depth",
    "perf_sample_insn",
    "perf_sample_srcline",
    "perf_sample_srccode",
}


def report(code: CodeType, names: dict[str, Any]) -> str:
    """The lines that handlers.rs reads, for a script with this code and these globals."""
    lines = [
        " ".join(["handler", name, *parameters(value)])
        for name, value in list(names.items())
        if (name in HANDLERS or "__" in name) and callable(value)
    ]
    lines += [f"context {name}" for name in context_functions(code)]
    return "\n".join([*lines, "ready\n"])


def parameters(handler: Callable[..., object]) -> list[str]:
    """The names of the positional parameters, with `*` for any number more."""
    try:
        declared = inspect.signature(handler).parameters.values()
    except (TypeError, ValueError):
        return ["*"]
    return [
        "*" if parameter.kind is parameter.VAR_POSITIONAL else parameter.name
        for parameter in declared
        if parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
    ]


def context_functions(code: CodeType) -> set[str]:
    """Those of perf_trace_context that the script, or any function loaded so far, names."""
    ours = (perf_trace_context.__file__, __file__)
    pending = [each.__code__ for each in gc.get_objects() if type(each) is FunctionType]
    pending = [each for each in pending if each.co_filename not in ours] + [code]
    words: set[str] = set()
    while pending:
        code = pending.pop()
        words.update(code.co_names)
        for constant in code.co_consts:
            if type(constant) is CodeType:
                pending.append(constant)
            elif type(constant) is str:
                words.add(constant)
    return words & CONTEXT_FUNCTIONS


def asks_for_database_export(source: bytes) -> bool:
    """Whether the script has a plain `perf_db_export_mode = True`."""
    name = "perf_db_export_mode"
    return name.encode() in source and any(
        isinstance(statement, ast.Assign)
        and any(isinstance(target, ast.Name) and target.id == name for target in statement.targets)
        and isinstance(statement.value, ast.Constant)
        and bool(statement.value.value)
        for statement in ast.parse(source).body
    )
