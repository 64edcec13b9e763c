"""An unchanged experiment of ten blocks, timed as a whole process, beside DVC and Luigi."""

import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench import peers
from bench.command import CODE, Experiment, write_experiment, write_table
from bench.harness import Figures, Options, Row, Target, Workload, alternate, check
from bench.process import Finished, run

AMOUNTS = range(1, 10)
ACTIONS = [*map(str, AMOUNTS), "total"]
# These runs are short, so each repeat has several.
ROUNDS = 5

Contender = Callable[[], Figures]


def answer(size: int) -> int:
    return sum(range(size)) + size * sum(AMOUNTS)


def with_assay(options: Options, size: int) -> Contender:
    folder, source = options.folder(), "items.x"
    blocks: dict[str, Any] = {}
    for amount in AMOUNTS:
        block = {"algorithm": "chain.py:add", "inputs": {"x": source}, "params": {"amount": amount}}
        source = f"add{amount}"
        blocks[source] = block
    blocks["total"] = {"algorithm": "chain.py:total", "inputs": {"x": source}}
    write_table(folder / "items.parquet", x=np.arange(size))
    database = {"table": "items.parquet", "protocols": {"all": {"items": "all"}}}
    experiment = Experiment(options, write_experiment(folder, "chain.py", database, blocks))
    experiment.run({"total": 1})

    def again() -> Figures:
        seconds = experiment.run(dict.fromkeys(blocks, 0)).seconds
        check(experiment.manifest["results"]["total"]["value"] == answer(size), "a wrong total")
        return {"seconds": seconds}

    return again


def with_files(
    options: Options,
    size: int,
    prepare: Callable[[Path, Path], Callable[[], Finished]],
    python: Path,
) -> Contender:
    folder = options.folder()
    for code in ("chain_step.py", "chain_luigi.py"):
        shutil.copy(CODE / code, folder)
    (folder / "0.txt").write_text("\n".join(map(str, range(size))))
    command, result = prepare(python, folder), folder / f"{len(ACTIONS)}.txt"
    command()
    written = result.stat().st_mtime_ns

    def again() -> Figures:
        seconds = command().seconds
        check(result.stat().st_mtime_ns == written, f"{prepare.__name__} computed again")
        check(int(result.read_text()) == answer(size), f"{prepare.__name__} has a wrong total")
        return {"seconds": seconds}

    return again


def dvc(python: Path, folder: Path) -> Callable[[], Finished]:
    def call(*words: str) -> Finished:
        env = {"DVC_SITE_CACHE_DIR": str(folder / "site")}
        return run([python.with_name("dvc"), *words], folder, env)

    call("init", "--no-scm")
    call("config", "core.check_update", "false")
    stages = {}
    for before, action in enumerate(ACTIONS):
        needs, out = ["chain_step.py", f"{before}.txt"], f"{before + 1}.txt"
        command = shlex.join([str(python), *needs, out, action])
        stages[f"block{before + 1}"] = {"cmd": command, "deps": needs, "outs": [out]}
    (folder / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    return lambda: call("repro")


def luigi(python: Path, folder: Path) -> Callable[[], Finished]:
    return lambda: run([python, "chain_luigi.py", *ACTIONS], folder)


def measure(options: Options) -> Iterator[Row]:
    size = options.size or 1_000
    contenders = {"assay": with_assay(options, size)}
    for peer in (dvc, luigi):
        if python := peers.python_of(peer.__name__, options):
            contenders[peer.__name__] = with_files(options, size, peer, python)
    found = alternate(contenders, ROUNDS * options.repeats)
    for name, ratio in (("dvc", 10), ("luigi", 4)):
        theirs = {name: found[name]["seconds"]} if name in found else {}
        label = f"Unchanged 10 blocks, {size:,} items, whole process, against {name}"
        yield Row(label, found["assay"]["seconds"], theirs, Target(ratio))


WORKLOAD = Workload("unchanged", measure)
