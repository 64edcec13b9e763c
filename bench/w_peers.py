"""Both forms of workload W beside the same runs of its peers, which take most of the time."""

import sys
from collections.abc import Iterator
from pathlib import Path

from bench import w, w_experiment, w_notebook
from bench.harness import Options, Row, Workload, alternate


def measure(options: Options) -> Iterator[Row]:
    for size in [options.size] if options.size else w.SIZES:
        pythons = {"assay": Path(sys.executable)} | w.peer_pythons(options, size)
        contenders = w_experiment.contenders(options, size) | w.drivers(options, pythons, size)
        found = alternate(contenders, options.repeats)
        yield from w_notebook.rows(options, size, found)
        yield from w_experiment.rows(options, size, found)


WORKLOAD = Workload("w", measure)
