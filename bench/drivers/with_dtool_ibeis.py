# mypy: disable-error-code="import-not-found"
"""dtool_ibeis: three tables of a dependency cache, each computed in one chunk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from dtool_ibeis import DependencyCache
from loguru import logger

from bench.drivers import SCALE, WEIGHT, Array
from bench.drivers.sqlite_items import Items

Rows = Iterator[tuple[Any]]


class Driver:
    def __init__(self, store: Path, batch: bool) -> None:
        logger.remove()
        self.items = Items(store)
        self.fresh: dict[int, Array] = {}  # spares the cache reading back what was just put
        self.cache = DependencyCache("item", str(store), get_root_uuid=list, use_globals=False)

        def table(name: str, parent: str, kind: type, config: dict[str, float]) -> Any:
            return self.cache.register_preproc(name, [parent], [name], [kind], configclass=config)

        def a(cache: Any, ids: list[int], config: Any) -> Rows:
            x, scale = [self.fresh[item] for item in ids], config["scale"]
            return zip(np.stack(x) * scale if batch else (one * scale for one in x))

        def b(cache: Any, rows: list[int], config: Any) -> Rows:
            a = cache.get_native("a", rows, "a")
            return zip(np.stack(a) + 1 if batch else (one + 1 for one in a))

        def c(cache: Any, rows: list[int], config: Any) -> Rows:
            b, w = cache.get_native("b", rows, "b"), config["w"]
            if batch:
                return zip((np.stack(b).sum(axis=1) * w).tolist())
            return zip(float(one.sum()) * w for one in b)

        table("a", "item", np.ndarray, {"scale": SCALE})(a)
        table("b", "a", np.ndarray, {})(b)
        table("c", "b", float, {"w": WEIGHT})(c)
        self.cache.initialize()

    def put(self, ids: list[int], x: Array) -> None:
        self.items.put(ids, x)
        self.fresh = dict(zip(ids, x, strict=True))

    def fill(self, ids: list[int], x: Array) -> None:
        self.put(ids, x)
        self.cache.get_rowids("c", ids)

    def change(self, ids: list[int], x: Array) -> None:
        self.put(ids, x)
        self.cache.delete_root(ids)

    def read(self, name: str, ids: list[int]) -> Array:
        return np.asarray(self.cache.get(name, ids, name))

    def one(self, item: int) -> float:
        return float(self.cache.get("c", [item], "c")[0])
