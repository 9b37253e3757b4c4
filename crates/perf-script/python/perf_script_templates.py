"""Keeps dictionaries in the form that is quickest to copy.

The dictionaries of a class's instances share one table of keys (PEP 412), and so do their copies,
which then need only their values copied. To a script they are dictionaries like any other.
"""

from __future__ import annotations

from typing import Callable

# CPython leaves room for about 30 keys in the first instance, and for one less in each after it.
INSTANCES_UNTIL_SNUG = 32

classes: dict[tuple[str, ...], type] = {}


def copier(template: dict[str, object]) -> Callable[[], dict[str, object]]:
    """A function that gives a new copy of `template` each time."""
    keys = tuple(template)
    shared: dict[str, object] = vars((classes.get(keys) or add_class(keys))())
    # `update` would take over the template's own table.
    for key in keys:
        shared[key] = template[key]
    return shared.copy


def add_class(keys: tuple[str, ...]) -> type:
    holder = classes[keys] = type("Template", (), {})
    for _ in range(INSTANCES_UNTIL_SNUG):
        instance = holder()
        for key in keys:
            setattr(instance, key, None)
    return holder
