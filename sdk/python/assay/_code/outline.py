"""A quick look at a module's globals, which also covers those that no fingerprint reaches."""

from __future__ import annotations

from collections import deque
from types import ModuleType
from typing import Any


class Outline:
    """Which object each global holds, and how many members if it is a container."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._values = self._globals()  # held, so that no id is used again
        self._marks = _marks(self._values)

    def _globals(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.namespace.items()
            if not name.startswith("__") and not issubclass(type(value), ModuleType)
        }

    def still_holds(self) -> bool:
        return _marks(self._globals()) == self._marks

    def clear_caches(self) -> None:
        """Empty the lru_caches that the module defines."""
        for value in self._values.values():
            cached = type(value).__name__ == "_lru_cache_wrapper"
            if cached and value.__module__ == self.namespace.get("__name__"):
                value.cache_clear()


def _marks(values: dict[str, Any]) -> dict[str, tuple[int, int]]:
    return {
        name: (id(value), len(value) if issubclass(type(value), dict | list | set | deque) else 0)
        for name, value in values.items()
    }
