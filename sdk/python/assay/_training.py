"""What a long computation can do before it returns: keep its state, and draw curves."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Whoever calls an algorithm sets this for the length of the call.
point_sink: Callable[[dict[str, float]], None] | None = None


class Checkpoint:
    """A folder whose last commit is there again when a killed or failed call is retried.

    It is not wired and not in the key. A unit test passes `assay.Checkpoint(tmp_path)`.
    """

    def __init__(
        self, path: str | os.PathLike[str], on_commit: Callable[[], None] | None = None
    ) -> None:
        self.path = Path(path)
        self._on_commit = on_commit

    def __fspath__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str | os.PathLike[str]) -> Path:
        return self.path / name

    def commit(self) -> None:
        """Keep the folder's files as they are now: all of them or, if killed meanwhile, none."""
        if self._on_commit:
            self._on_commit()

    def __repr__(self) -> str:
        return f"Checkpoint({str(self.path)!r})"


def log(*, step: float, **values: Any) -> None:
    """Add a point to each named curve. A value that is not finite leaves a gap.

    Outside a run, and in child processes, nothing is drawn.
    """
    point = {name: _number(name, value) for name, value in {"step": step, **values}.items()}
    if point_sink and math.isfinite(point["step"]):
        point_sink({name: value for name, value in point.items() if math.isfinite(value)})


def _number(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"assay.log takes numbers, and {name} is a {type(value).__name__}")
    # PyTorch warns when float() is given a tensor that has a gradient.
    return float(value.item() if hasattr(value, "item") else value)
