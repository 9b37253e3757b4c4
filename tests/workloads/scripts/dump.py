"""A perf script that prints all that it is given, a value to a line, and then spoils it."""

from typing import Any


def show(path: str, value: Any) -> None:
    if isinstance(value, dict):
        for key, item in sorted(value.items()):
            show(f"{path}.{key}", item)
    elif isinstance(value, list):
        print(path, len(value))
        for item in value:
            show(f"{path}[]", item)
    else:
        print(path, repr(value))
    if isinstance(value, (dict, list, bytearray)):
        value.clear()


def process_event(event: Any) -> None:
    show("event", event)


def trace_unhandled(name: str, context: object, fields: Any, event: Any) -> None:
    # perf gives both the same list.
    del fields["common_callchain"]
    show(name, fields)
    show("event", event)


def context_switch(*arguments: int) -> None:
    show("context_switch", arguments)


def throttle(*arguments: int) -> None:
    show("throttle", arguments)


def unthrottle(*arguments: int) -> None:
    show("unthrottle", arguments)
