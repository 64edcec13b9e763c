"""The last row of `python -m bench.tpe`, which compares Assay's TPE with Optuna's."""

import subprocess
import sys
from collections.abc import Iterator

from bench.harness import ROOT, Options, Row, Target, Workload, check
from bench.tpe import BUDGETS


def measure(options: Options) -> Iterator[Row]:
    if "optuna" not in options.peers:
        options.note("The workload tpe was left out, since it is a duel with Optuna.")
        return
    seeds = ["--seeds", str(options.size)] if options.size else []
    command = [sys.executable, "-m", "bench.tpe", *seeds]
    # Its status also tells of a missed target, so only the table shows whether it ran.
    lines = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    overall = [line.split()[1:] for line in lines if line.startswith("all ")]
    check(overall, "`python -m bench.tpe` did not finish")
    *shares, milliseconds = overall[0]
    for budget, share in zip(BUDGETS, shares, strict=True):
        label = f"TPE: seeds ahead of {lines[0].split(',')[0]} after {budget} trials"
        yield Row(label, int(share.rstrip("%")) / 100, {}, Target(at_least=0.5), "share")
    yield Row("TPE: suggesting trial 500", float(milliseconds) / 1000, {}, Target(below=0.001))


WORKLOAD = Workload("tpe", measure)
