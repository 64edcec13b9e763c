"""Plots as data. The engine draws them."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Scale = Literal["linear", "log", "probit"]


class Plot:
    """A result that is drawn, as in `Plot("Loss", x="epoch", y="loss").line(epochs, losses)`."""

    def __init__(
        self,
        title: str = "",
        *,
        x: str = "",
        y: str = "",
        x_scale: Scale = "linear",
        y_scale: Scale = "linear",
    ) -> None:
        self._data: dict[str, Any] = {
            "title": title,
            "x": {"label": x, "scale": x_scale},
            "y": {"label": y, "scale": y_scale},
        }

    def line(self, x: ArrayLike, y: ArrayLike, name: str = "") -> Plot:
        return self._series("line", x, y, name)

    def scatter(self, x: ArrayLike, y: ArrayLike, name: str = "") -> Plot:
        return self._series("scatter", x, y, name)

    def bars(self, labels: list[str], y: ArrayLike, name: str = "") -> Plot:
        self._data["x"]["categories"] = [str(label) for label in labels]
        return self._series("bar", range(len(labels)), y, name)

    def heatmap(
        self, values: ArrayLike, rows: list[str] | None = None, columns: list[str] | None = None
    ) -> Plot:
        self._data["heatmap"] = {
            "values": [_numbers(row) for row in np.asarray(values)],
            "rows": [str(label) for label in rows or ()],
            "columns": [str(label) for label in columns or ()],
        }
        return self

    def _series(self, kind: str, x: ArrayLike, y: ArrayLike, name: str) -> Plot:
        series = {"kind": kind, "name": name, "x": _numbers(x), "y": _numbers(y)}
        if len(series["x"]) != len(series["y"]):
            raise ValueError(f"x has {len(series['x'])} values, and y has {len(series['y'])}")
        self._data.setdefault("series", []).append(series)
        return self

    def to_json(self) -> str:
        return json.dumps(self._data)

    @classmethod
    def from_json(cls, text: str) -> Plot:
        plot = cls()
        plot._data = json.loads(text)
        return plot


def _numbers(values: ArrayLike) -> list[float | None]:
    numbers = np.asarray(values, np.float64).ravel().tolist()
    return [number if math.isfinite(number) else None for number in numbers]
