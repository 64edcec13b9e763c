"""Workload W, written once for each system. A driver runs in that system's own environment.

Whatever a driver does while it is imported or constructed counts as start-up.
"""

from typing import Any, Protocol

from numpy.typing import NDArray

SCALE, WEIGHT = 2.0, 0.5

Array = NDArray[Any]


class Driver(Protocol):
    def fill(self, ids: list[int], x: Array) -> None:
        """Stores the items, and computes and stores a, b and c."""

    def change(self, ids: list[int], x: Array) -> None:
        """Replaces some items."""

    def read(self, name: str, ids: list[int]) -> Array:
        """Gives the current a, b or c of every item."""

    def one(self, item: int) -> float:
        """Gives one item's current c."""


def expected(x: Array) -> dict[str, Array]:
    a = x * SCALE
    return {"a": a, "b": a + 1, "c": (a + 1).sum(axis=1) * WEIGHT}
