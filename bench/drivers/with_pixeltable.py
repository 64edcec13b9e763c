# mypy: disable-error-code="import-not-found,untyped-decorator"
"""Pixeltable: three computed columns, with no index but the primary key's."""

from pathlib import Path
from typing import Any

import numpy as np
import pixeltable as pxt
from pixeltable.env import Env
from pixeltable.func import Batch

from bench.drivers import SCALE, WEIGHT, Array

Vector: Any = pxt.Array[(16,), pxt.Float]
batched = pxt.udf(batch_size=1024)


@pxt.udf
def a(x: Vector, scale: float) -> Vector:
    return x * scale


@pxt.udf
def b(a: Vector) -> Vector:
    return a + 1


@pxt.udf
def c(b: Vector, w: float) -> float:
    return float(b.sum()) * w


@batched
def batch_a(x: Batch[Vector], *, scale: float) -> Batch[Vector]:
    return list(np.stack(x) * scale)


@batched
def batch_b(a: Batch[Vector]) -> Batch[Vector]:
    return list(np.stack(a) + 1)


@batched
def batch_c(b: Batch[Vector], *, w: float) -> Batch[float]:
    return (np.stack(b).sum(axis=1) * w).tolist()


class Driver:
    def __init__(self, store: Path, batch: bool) -> None:
        self.table = pxt.get_table("items", if_not_exists="ignore")  # PIXELTABLE_HOME has it
        if self.table is None:
            schema = {"id": pxt.Required[pxt.Int], "x": Vector}
            t = self.table = pxt.create_table("items", schema, primary_key="id")
            t.add_computed_column(a=(batch_a if batch else a)(t.x, scale=SCALE))
            t.add_computed_column(b=(batch_b if batch else b)(t.a))
            t.add_computed_column(c=(batch_c if batch else c)(t.b, w=WEIGHT))

    def fill(self, ids: list[int], x: Array) -> None:
        self.table.insert([{"id": item, "x": one} for item, one in zip(ids, x, strict=True)])

    def change(self, ids: list[int], x: Array) -> None:
        self.table.batch_update([{"id": item, "x": one} for item, one in zip(ids, x, strict=True)])

    def read(self, name: str, ids: list[int]) -> Array:
        t = self.table
        return np.asarray(t.select(t[name]).order_by(t.id).collect()[name])

    def one(self, item: int) -> float:
        t = self.table
        return float(t.where(t.id == item).select(t.c).collect()["c"][0])

    def disk(self) -> int:
        """Counts the table and its indexes, and not the rest of PostgreSQL or its log."""
        with Env.get().engine.connect() as connection:
            sizes = connection.exec_driver_sql(
                "select pg_total_relation_size(oid) from pg_class "
                "where relkind = 'r' and starts_with(relname, 'tbl_')"
            )
            return sum(size for (size,) in sizes)
