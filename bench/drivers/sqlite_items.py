"""A place for the items, for peers that store only what they derive."""

import sqlite3
from pathlib import Path

import numpy as np

from bench.drivers import Array


class Items:
    def __init__(self, store: Path) -> None:
        store.mkdir(exist_ok=True)
        self.db = sqlite3.connect(store / "items.sqlite", check_same_thread=False)
        self.db.execute("create table if not exists items (id integer primary key, x blob)")

    def put(self, ids: list[int], x: Array) -> None:
        with self.db:
            self.db.executemany(
                "insert or replace into items values (?, ?)", zip(ids, x, strict=True)
            )

    def all(self) -> list[tuple[int, bytes]]:
        return self.db.execute("select id, x from items order by id").fetchall()


def vector(blob: bytes) -> Array:
    return np.frombuffer(blob, np.float32)
