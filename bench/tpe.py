"""Compares Assay's TPE with Optuna's default TPESampler: `python -m bench.tpe`.

For each seed both search the same problem. A cell is the share of seeds in which Assay's best loss
is the lower after so many trials, with ties as halves: above 50% Assay is ahead. The command fails
if Assay is behind overall at any number of trials, or takes a millisecond to suggest trial 500.
Optuna is installed into an environment of its own under build/.
"""

import argparse
import importlib
import json
import math
import random
import statistics
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

from bench.tpe_problems import PROBLEMS, Problem, Span

ROOT = Path(__file__).parent.parent
DRIVER = ROOT / "build" / "tpe"
BUDGETS = (25, 50, 100, 200)


def over(name: str, values: Span | list[str]) -> str:
    if isinstance(values, list):
        return f"{name}={','.join(values)}"
    return f"{name}={values.low!r}..{values.high!r}" + (":log" if values.log else "")


def run_assay(problem: Problem, seed: int, trials: int) -> tuple[list[float], list[float]]:
    """Gives each trial's loss, and the seconds that suggesting it took."""
    command = [str(DRIVER), f"-seed={seed}", *(over(*item) for item in problem.space.items())]
    losses, seconds = [], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as go:
        assert go.stdin and go.stdout
        for _ in range(trials):
            asked = json.loads(go.stdout.readline())
            losses.append(problem.loss(asked["params"]))
            seconds.append(asked["seconds"])
            print(losses[-1], file=go.stdin, flush=True)
        go.communicate()
    return losses, seconds


def run_optuna(problem: Problem, seed: int, trials: int) -> list[float]:
    optuna = importlib.import_module("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    def suggest(trial: Any, name: str, values: Span | list[str]) -> Any:
        if isinstance(values, list):
            return trial.suggest_categorical(name, values)
        method = trial.suggest_int if values.integer else trial.suggest_float
        return method(name, values.low, values.high, log=values.log)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda trial: problem.loss({n: suggest(trial, n, v) for n, v in problem.space.items()}),
        n_trials=trials,
    )
    return [trial.value for trial in study.trials]


def duel(name: str, seed: int) -> list[float]:
    """Gives 1 for a win, 0.5 for a tie and 0 for a defeat, at each budget."""
    problem = PROBLEMS[name](random.Random(seed))
    ours, theirs = run_assay(problem, seed, BUDGETS[-1])[0], run_optuna(problem, seed, BUDGETS[-1])
    bests = [(min(ours[:budget]), min(theirs[:budget])) for budget in BUDGETS]
    return [0.5 if math.isclose(a, b, rel_tol=1e-6) else float(a < b) for a, b in bests]


def milliseconds_at_500(name: str) -> float:
    seconds = run_assay(PROBLEMS[name](random.Random(0)), 0, 525)[1]
    return 1000 * statistics.median(seconds[475:])


def compare(seeds: range) -> bool:
    def row(name: str, duels: list[list[float]], cost: float) -> list[float]:
        shares = [statistics.mean(column) for column in zip(*duels, strict=True)]
        print(f"{name:18}", *(f"{share:5.0%}" for share in shares), f"{cost:10.2f}", flush=True)
        return shares

    print(f"{'trials':18}", *(f"{budget:5}" for budget in BUDGETS), " ms at 500")
    everything, costs = [], []
    for name in PROBLEMS:
        duels = [duel(name, seed) for seed in seeds]
        everything += duels
        costs.append(milliseconds_at_500(name))
        row(name, duels, costs[-1])
    overall = row("all", everything, max(costs))
    print(
        f"Chance alone moves a cell by up to {1 / math.sqrt(len(seeds)):.0%}, "
        f"and the last row by up to {1 / math.sqrt(len(everything)):.0%}, 19 times in 20."
    )
    return min(overall) >= 0.5 and max(costs) < 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optuna", default="5.1.0", help="the version to compare with")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=5_000_000)
    args = parser.parse_args()
    home = ROOT / "build" / f"optuna-{args.optuna}"
    if Path(sys.prefix) != home:
        venv.create(home, with_pip=not (home / "bin" / "pip").exists(), symlinks=True)
        python = home / "bin" / "python"
        subprocess.run([python, "-m", "pip", "install", "-q", f"optuna=={args.optuna}"], check=True)
        subprocess.run(["go", "build", "-o", DRIVER, "./bench/tpe"], cwd=ROOT, check=True)
        return subprocess.call([python, "-m", "bench.tpe", *sys.argv[1:]], cwd=ROOT)
    print(f"Optuna {args.optuna}, {args.seeds} seeds")
    return 0 if compare(range(args.first_seed, args.first_seed + args.seeds)) else 1


if __name__ == "__main__":
    sys.exit(main())
