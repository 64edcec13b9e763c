"""Ten milliseconds of pure Python for each item: Assay on two cores, and a plain loop on one."""

import time
from collections.abc import Iterator

import numpy as np

from bench.command import Experiment, write_experiment, write_table
from bench.harness import Figures, Options, Row, Target, Workload, alternate, check

ITEM_SECONDS = 0.010


def measure(options: Options) -> Iterator[Row]:
    from bench.experiments.burn import burn  # needs the installed package, unlike `--help`

    def cost(rounds: int) -> float:
        started = time.process_time()
        burn(1, rounds=rounds)
        return time.process_time() - started

    size, trial = options.size or 2_000, 200_000
    rounds = round(trial * ITEM_SECONDS / min(cost(trial) for _ in range(9)))
    folder = options.folder()
    write_table(folder / "items.parquet", x=np.arange(size))
    database = {"table": "items.parquet", "protocols": {"all": {"items": "all"}}}
    blocks = {"burn": {"algorithm": "burn.py:burn", "inputs": {"x": "items.x"}}}
    file = write_experiment(folder, "burn.py", database, blocks, params={"rounds": rounds})
    wanted: list[int] = []

    def plain() -> Figures:
        started = time.perf_counter()
        wanted[:] = [burn(x, rounds=rounds) for x in range(size)]
        return {"seconds": time.perf_counter() - started}

    def with_assay() -> Figures:
        with Experiment(options, file) as experiment:
            seconds = experiment.run({"burn": size}, "--cores", "2").seconds
            check(experiment.values("burn").tolist() == wanted, "the values of burn are wrong")
        return {"seconds": seconds}

    found = alternate({"plain": plain, "assay": with_assay}, options.repeats)
    label = f"10 ms of CPU for each of {size:,} items, 2 cores, whole process"
    loop = {"plain loop": found["plain"]["seconds"]}
    yield Row(label, found["assay"]["seconds"], loop, Target(1.8))


WORKLOAD = Workload("cores", measure)
