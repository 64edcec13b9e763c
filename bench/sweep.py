"""500 TPE trials of a trivial function, stored, against Optuna on SQLite."""

import json
import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import peers, process
from bench.command import Experiment, write_experiment
from bench.harness import Figures, Options, Row, Target, Workload, alternate, check

WITH_OPTUNA = """
import json, sys, time
import optuna

def loss(trial):
    x, y = (trial.suggest_float(name, -10, 10) for name in "xy")
    return (x - 2) ** 2 + (y + 1) ** 2

optuna.logging.set_verbosity(optuna.logging.ERROR)
sampler = optuna.samplers.TPESampler(seed=0)
study = optuna.create_study(storage="sqlite:///study.db", sampler=sampler)
started = time.perf_counter()
study.optimize(loss, n_trials=int(sys.argv[1]))
seconds = time.perf_counter() - started
print(json.dumps([seconds, [[t.params["x"], t.params["y"], t.value] for t in study.trials]]))
"""


def check_trials(who: str, trials: list[list[float]], count: int) -> None:
    check(len(trials) == count, f"{who} ran {len(trials)} trials, not {count}")
    right = all(math.isclose(loss, (x - 2) ** 2 + (y + 1) ** 2) for x, y, loss in trials)
    check(right, f"{who} recorded a wrong loss")
    check(count < 500 or min(trial[2] for trial in trials) < 0.05, f"{who} missed the minimum")


def with_assay(options: Options, count: int) -> Figures:
    folder = options.folder()
    (folder / "items.csv").write_text("name\nonly\n")
    blocks = {"loss": {"algorithm": "sweep.py:loss"}}
    file = write_experiment(folder, "sweep.py", {"table": "items.csv"}, blocks)
    over = [f"--over=loss.{name}=-10.0..10.0" for name in "xy"]
    with Experiment(options, file) as experiment:
        os.sync()
        flags = ["--minimize=loss", f"--trials={count}", "--json", "--quiet"]
        finished = experiment.call("sweep", file, *over, *flags)
        stored = json.loads(experiment.call("runs", f"--number={count + 1}", "--json").output)
    trials = json.loads(finished.output)["trials"]
    points = [[t["params"]["loss.x"], t["params"]["loss.y"], t["objective"]] for t in trials]
    check_trials("Assay", points, count)
    check(len(stored) == count, f"Assay stored {len(stored)} runs")
    check(all(t["blocks"]["loss"]["computed"] == 1 for t in trials), "a trial computed nothing")
    return {"seconds": finished.seconds}


def with_optuna(options: Options, python: Path, count: int) -> Figures:
    os.sync()
    finished = process.run([python, "-c", WITH_OPTUNA, str(count)], options.folder())
    seconds, trials = json.loads(finished.output)
    check_trials("Optuna", trials, count)
    return {"seconds": seconds}


def measure(options: Options) -> Iterator[Row]:
    options.note(
        "In the sweep, Assay's time is its whole process on an empty store, and Optuna's only "
        "that of `optimize`. Both run one trial at a time."
    )
    count = options.size or 500
    contenders = {"assay": partial(with_assay, options, count)}
    if python := peers.python_of("optuna", options):
        contenders["optuna"] = partial(with_optuna, options, python, count)
    found = {name: f["seconds"] for name, f in alternate(contenders, options.repeats).items()}
    yield Row(f"{count:,} TPE trials, stored", found.pop("assay"), found, Target(ratio=3))


WORKLOAD = Workload("sweep", measure)
