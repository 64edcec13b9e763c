# mypy: disable-error-code="import-not-found,untyped-decorator"
"""CocoIndex: a memoised function over the items, whose rows go to a SQLite target."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

import cocoindex as coco
import numpy as np
from cocoindex.connectors import sqlite

from bench.drivers import SCALE, WEIGHT, Array
from bench.drivers.sqlite_items import Items, vector

TARGET = coco.ContextKey("target")
Values = tuple[bytes, bytes, float]


@dataclass
class Derived:
    id: int
    a: bytes
    b: bytes
    c: float


# One function gives all three values, which costs a third of the look-ups of three functions.
@coco.fn(memo=True)
def derive(x: bytes) -> Values:
    a = vector(x) * SCALE
    b = a + 1
    return a.tobytes(), b.tobytes(), float(b.sum()) * WEIGHT


@coco.fn.as_async(memo=True, batching=True)
def derive_batch(x: list[bytes]) -> list[Values]:
    a = vector(b"".join(x)).reshape(len(x), -1) * SCALE
    b = a + 1
    c = (b.sum(axis=1) * WEIGHT).tolist()
    return list(zip(map(bytes, a), map(bytes, b), c, strict=True))


# One component for all items: one for each, by `mount_each`, is several times slower here.
@coco.fn
async def main(source: Items, batch: bool) -> None:
    schema = await sqlite.TableSchema.from_class(Derived, primary_key=["id"])
    table = await sqlite.mount_table_target(TARGET, "derived", schema)
    items = source.all()
    vectors = [x for _, x in items]
    values = await coco.map(derive_batch, vectors) if batch else map(derive, vectors)
    for (item, _), derived in zip(items, values, strict=True):
        table.declare_row(row=Derived(item, *derived))


class Target:
    """Reads the target with SQLite alone, which cannot know whether its rows are current."""

    def __init__(self, file: Path) -> None:
        self.db = sqlite3.connect(file)

    def read(self, name: str, ids: list[int]) -> Array:
        rows = self.db.execute(f"select {name} from derived order by id")
        return np.asarray([value if name == "c" else vector(value) for (value,) in rows])

    def one(self, item: int) -> float:
        return float(self.db.execute("select c from derived where id = ?", [item]).fetchone()[0])


class Driver:
    def __init__(self, store: Path, batch: bool) -> None:
        self.items, file = Items(store), store / "target.sqlite"
        context = coco.ContextProvider()
        context.provide(TARGET, sqlite.connect(file, load_vec=False))
        environment = coco.Environment(coco.Settings(store / "state"), context_provider=context)
        self.app = coco.App(coco.AppConfig("w", environment), main, self.items, batch)
        self.unchecked = Target(file)

    def fill(self, ids: list[int], x: Array) -> None:
        self.items.put(ids, x)
        self.app.update_blocking()

    def change(self, ids: list[int], x: Array) -> None:
        self.items.put(ids, x)

    def read(self, name: str, ids: list[int]) -> Array:
        self.app.update_blocking()
        return self.unchecked.read(name, ids)

    def one(self, item: int) -> float:
        self.app.update_blocking()
        return self.unchecked.one(item)
