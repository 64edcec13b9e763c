"""What the forms of workload W share: its items, and the processes that a driver runs."""

import json
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from shutil import rmtree

import numpy as np

from bench import command, peers
from bench.drivers import Array, expected
from bench.harness import ROOT, Figures, Options, check
from bench.process import disk_use, run

PEERS = ("dtool_ibeis", "pixeltable", "cocoindex", "beat.core")
WITHOUT_BATCHES = ("beat.core",)
SIZES = (2_000, 20_000, 200_000)
MODES = {"item": ("function called per item", 10), "batch": ("batch functions", 30)}


def items(size: int) -> Array:
    return np.random.default_rng(0).random((size, 16), np.float32)


def check_values(name: str, found: Array, x: Array) -> None:
    wanted = expected(x)[name]
    right = found.shape == wanted.shape and np.allclose(found, wanted, rtol=1e-5)
    check(right, f"the values of {name} are wrong")


def drive(
    options: Options,
    system: str,
    python: Path,
    size: int,
    mode: str,
    warm: bool,
    memory: bool = False,
) -> Figures:
    """Takes a system from an empty store through W, with a new process for each stage."""
    folder, x = options.folder(), items(size)
    np.save(folder / "x.npy", x)
    store = folder / "store"
    env = command.environment(store) | {
        "ASSAY_COMMAND": str(options.assay),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        "PIXELTABLE_HOME": str(store),
        "PIXELTABLE_VERBOSITY": "0",
    }
    figures: Figures = {}

    def stage(name: str) -> None:
        os.sync()
        words = [str(python), "-m", "bench.drivers", system, name, str(size), mode]
        finished = run(words, folder, env, memory=memory)
        figures.update(json.loads((folder / "figures.json").read_text()))
        figures[f"{name} process"] = finished.seconds
        below = max(figures.get("engine memory", 0), finished.descendant_memory)
        figures["engine memory"] = below

    with stopping_postgres(store / "pgdata"):
        stage("cold")
        figures["disk"] = disk_use(store)
        if warm:
            stage("reopen")
            check_values("c", np.load(folder / "c.npy"), x)
        stage("audit")
        if warm:
            stage("warm")
    rmtree(folder)
    return figures


@contextmanager
def stopping_postgres(data: Path) -> Iterator[None]:
    """Stops the server that Pixeltable starts in a store and leaves running for later processes."""
    try:
        yield
    finally:
        pid_file = data / "postmaster.pid"
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGINT)
            deadline = time.monotonic() + 60
            while pid_file.exists() and time.monotonic() < deadline:
                time.sleep(0.05)


def drivers(
    options: Options, pythons: dict[str, Path], size: int
) -> dict[str, Callable[[], Figures]]:
    """Gives contenders named "SYSTEM MODE". The warm rows are taken with per-item functions."""
    return {
        f"{name} {mode}": partial(drive, options, name, python, size, mode, mode == "item")
        for name, python in pythons.items()
        for mode in MODES
        if mode == "item" or name not in WITHOUT_BATCHES
    }


def peer_pythons(options: Options, size: int) -> dict[str, Path]:
    return {name: python for name in PEERS if (python := peers.python_of(name, options, size))}


def of_peers(found: dict[str, Figures], figure: str, mode: str = "item") -> Figures:
    """Gives each peer's figure. Against batch functions, a peer runs whichever way is faster."""
    best: Figures = {}
    for contender, figures in found.items():
        name, way = contender.split()
        if name in PEERS and way in ("item", mode) and figure in figures:
            best[name] = min(figures[figure], best.get(name, figures[figure]))
    return best
