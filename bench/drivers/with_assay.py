"""Assay, through the API that a notebook uses."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import assay
from bench.drivers import SCALE, WEIGHT, Array

Vector = NDArray[np.float32]


def derive_per_item(items: assay.Table) -> None:
    @items.derive
    def a(x: Vector, *, scale: float = SCALE) -> Vector:
        return x * scale

    @items.derive
    def b(a: Vector) -> Vector:
        return a + 1

    @items.derive
    def c(b: Vector, *, w: float = WEIGHT) -> float:
        return float(b.sum()) * w


def derive_in_batches(items: assay.Table) -> None:
    @items.derive
    def a(x: assay.Batch[Vector], *, scale: float = SCALE) -> assay.Batch[Vector]:
        return x * scale

    @items.derive
    def b(a: assay.Batch[Vector]) -> assay.Batch[Vector]:
        return a + 1

    @items.derive
    def c(b: assay.Batch[Vector], *, w: float = WEIGHT) -> assay.Batch[float]:
        return b.sum(axis=1) * w


class Driver:
    functions = ("a", "b", "c")

    def __init__(self, store: Path, batch: bool) -> None:
        self.items = assay.table("items")  # ASSAY_HOME names the store
        (derive_in_batches if batch else derive_per_item)(self.items)

    def fill(self, ids: list[int], x: Array) -> None:
        self.items.put(ids, x=x)
        self.read("c", ids)

    def change(self, ids: list[int], x: Array) -> None:
        self.items.put(ids, x=x)

    def read(self, name: str, ids: list[int]) -> Array:
        return np.asarray(self.items.get(name, ids))

    def one(self, item: int) -> float:
        return float(self.items.get("c", [item])[0])
