"""Workload W at two sizes, one ten times the other, as an experiment and from a notebook."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import w, w_experiment
from bench.harness import MIB, Figures, Options, Row, Target, Workload, alternate
from bench.report import show

FEATURES = {
    "experiment": {"cold process": "cold", "unchanged": "unchanged", "change": "change 1%"},
    "notebook": {"cold": "cold", "read": "warm, read every c", "change": "change 1%"},
}


def measure(options: Options) -> Iterator[Row]:
    large = options.size or 1_000_000
    small = max(1, large // 10)
    forms: dict[str, Callable[[int, str, bool], Figures]] = {
        "experiment": partial(w_experiment.run, options),
        "notebook": partial(w.drive, options, "assay", Path(sys.executable), memory=True),
    }
    for form, run in forms.items():
        memory = 0.0
        for mode in w.MODES:
            sizes = {"small": small, "large": large}
            contenders = {name: partial(run, size, mode, True) for name, size in sizes.items()}
            found = alternate(contenders, options.repeats)
            memory = max(memory, found["large"]["engine memory"])
            for figure, words in FEATURES[form].items():
                before, after = found["small"][figure], found["large"][figure]
                times = f"{show(before, 'seconds')} to {show(after, 'seconds')}"
                label = f"{small:,} to {large:,} items, {form}, {mode}: {words} ({times})"
                yield Row(label, after / before, {}, Target(below=12), "times")
        label = f"{large:,} items, {form}: the engine's memory"
        yield Row(label, memory, {}, Target(below=512 * MIB), "bytes")


WORKLOAD = Workload("scale", measure)
