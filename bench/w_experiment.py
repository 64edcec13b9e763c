"""Workload W as an experiment, through `assay run`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench import w
from bench.command import Experiment, write_experiment, write_table
from bench.drivers import SCALE, WEIGHT, Array
from bench.harness import Figures, Options, Row, Target


def put(experiment: Experiment, x: Array) -> None:
    write_table(experiment.file.with_name("items.parquet"), id=np.arange(len(x)), x=x)


def run(options: Options, size: int, mode: str, warm: bool = False) -> Figures:
    blocks: dict[str, Any] = {name: {"algorithm": f"w.py:{mode}_{name}"} for name in "abc"}
    blocks["a"]["inputs"] = {"x": "items.x"}
    database = {"table": "items.parquet", "id": "id", "protocols": {"all": {"items": "all"}}}
    params = {"scale": SCALE, "w": WEIGHT}
    file = write_experiment(options.folder(), "w.py", database, blocks, params=params)
    x = w.items(size)
    with Experiment(options, file) as experiment:
        put(experiment, x)
        cold = experiment.run(dict.fromkeys("abc", size), memory=warm)
        figures = {"cold process": cold.seconds}
        if warm:
            unchanged = experiment.run(dict.fromkeys("abc", 0), memory=True)
        for name in "abc":
            w.check_values(name, experiment.values(name), x)
        if warm:
            x[::100] += 1
            put(experiment, x)
            changed = experiment.run(dict.fromkeys("abc", len(x[::100])), memory=True)
            w.check_values("c", experiment.values("c"), x)
            memory = max(one.own_memory for one in (cold, unchanged, changed))
            figures |= {"unchanged": unchanged.seconds, "change": changed.seconds}
            figures["engine memory"] = memory
    return figures


def contenders(options: Options, size: int) -> dict[str, Callable[[], Figures]]:
    return {
        f"{who} {mode}": partial(run, options, count, mode)
        for mode in w.MODES
        for who, count in {"experiment": size, "start-up": 1}.items()
    }


def rows(options: Options, size: int, found: dict[str, Figures]) -> Iterator[Row]:
    options.note(
        'In "W experiment", start-up is the whole-process time of the same experiment on one item '
        "in an empty store, and is subtracted. Peers leave it out by timing themselves once they "
        "have been imported and have opened their stores."
    )
    for mode, (words, ratio) in w.MODES.items():
        label = f"W experiment, {size:,}: cold, {words}"
        whole, start = (
            found[f"{who} {mode}"]["cold process"] for who in ("experiment", "start-up")
        )
        target = Target(ratio) if options.size or size == w.SIZES[-1] else None
        yield Row(label, whole - start, w.of_peers(found, "cold", mode), target)
        yield Row(f"{label}, whole process", whole, w.of_peers(found, "cold process", mode))
