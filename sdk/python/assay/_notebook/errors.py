"""What the engine's refusals and failures are raised as."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .values import Values


class Error(Exception):
    """Something that Assay could not do. If a function failed, its exception is the cause."""

    __module__ = "assay"


class Invalid(Error, ValueError):
    """A wrong call, definition or file."""

    __module__ = "assay"


class Pending(Error):
    """Manual values have been requested and not yet set.

    `waiting` has their ids by name, and `values` all that could be computed without them.
    """

    __module__ = "assay"

    def __init__(self, waiting: dict[str, list[Any]], values: Values) -> None:
        told = "; ".join(
            f"{name} of {ids[0]!r}" + (f" and {len(ids) - 1} more" if ids[1:] else "")
            for name, ids in waiting.items()
        )
        super().__init__(
            f"manual values are pending: {told}\nhint: supply them with `set`, or pass wait=SECONDS"
        )
        self.waiting, self.values = waiting, values
