"""One process of workload W: `python -m bench.drivers SYSTEM STAGE SIZE item|batch`.

It works in the current folder, and imports little, since some stages are timed from outside.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench.drivers import Array, Driver, expected

T = TypeVar("T")
Figures = dict[str, float]


def timed(action: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def verify(found: Any, wanted: Any) -> None:
    np.testing.assert_allclose(found, wanted, rtol=1e-5)
    np.testing.assert_equal(np.shape(found), np.shape(wanted))


def cold(driver: Driver, ids: list[int]) -> Figures:
    x = np.load("x.npy")
    return {"cold": timed(lambda: driver.fill(ids, x))[0]}


def reopen(driver: Driver, ids: list[int]) -> Figures:
    np.save("c.npy", driver.read("c", ids))
    return {}


def audit(driver: Driver, ids: list[int]) -> Figures:
    """Checks all that the cold stage stored."""
    figures = {"disk": driver.disk()} if hasattr(driver, "disk") else {}
    with Calls(driver) as calls:
        for name, wanted in expected(np.load("x.npy")).items():
            verify(driver.read(name, ids), wanted)
    if calls.count:
        raise SystemExit(f"reading what should have been stored took {calls.count} calls")
    return figures


def warm(driver: Driver, ids: list[int]) -> Figures:
    x = np.load("x.npy")
    driver.read("c", ids)
    figures = reads(driver, ids, x)
    if hasattr(driver, "unchecked"):
        figures |= {f"unchecked {k}": v for k, v in reads(driver.unchecked, ids, x).items()}
    figures["change"] = change(driver, ids, x, first=0)
    if hasattr(driver, "functions"):
        with Calls(driver) as calls:
            change(driver, ids, x, first=1)
        figures["calls"] = calls.count
    return figures


def reads(driver: Driver, ids: list[int], x: Array) -> Figures:
    wanted, every, single = expected(x)["c"], [], []
    for _ in range(3):
        seconds, found = timed(lambda: driver.read("c", ids))
        verify(found, wanted)
        every.append(seconds)
    for item in np.random.default_rng(1).permutation(ids)[:200].tolist():
        seconds, value = timed(partial(driver.one, item))
        verify(value, wanted[item])
        single.append(seconds)
        if sum(single) > 1:
            break
    return {"read": float(np.median(every)), "one": float(np.median(single))}


def change(driver: Driver, ids: list[int], x: Array, first: int) -> float:
    """Times a change to every hundredth item, until every c has been read again."""
    changed = ids[first::100]
    x[changed] += 1
    new = x[changed]
    changing, _ = timed(lambda: driver.change(changed, new))
    reading, found = timed(lambda: driver.read("c", ids))
    verify(found, expected(x)["c"])
    return changing + reading


class Calls:
    """Counts the calls of a driver's functions from outside: a counter would change their code."""

    def __init__(self, driver: Driver) -> None:
        self.names, self.count = getattr(driver, "functions", ()), 0
        self.file = sys.modules[type(driver).__module__].__file__

    def __enter__(self) -> "Calls":
        if self.names:
            sys.setprofile(self.see)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setprofile(None)

    def see(self, frame: Any, event: str, _: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_name in self.names and code.co_filename == self.file:
            self.count += 1


def main(system: str, stage: str, size: str, mode: str) -> None:
    module = importlib.import_module(f"bench.drivers.with_{system.replace('.', '_')}")
    driver = module.Driver(Path("store").absolute(), batch=mode == "batch")
    stages = {stage.__name__: stage for stage in (cold, reopen, audit, warm)}
    figures = stages[stage](driver, list(range(int(size))))
    Path("figures.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
