"""Scores for every pair of a reference and a probe, from a batch function, and then their EER."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import CODE, Experiment, write_experiment, write_table
from bench.harness import MIB, Figures, Options, Row, Target, Workload, alternate, check
from bench.process import Finished, run

PROTOCOL = {"enrol": "enrolled", "probe": "not enrolled", "trials": {"pairs": ["enrol", "probe"]}}
DATABASE = {"table": "people.parquet", "id": "id", "protocols": {"all": PROTOCOL}}
SCORE = {
    "algorithm": "pairs.py:score",
    "over": "trials",
    "inputs": {"reference": "enrol.x", "probe": "probe.x"},
}
ERRORS = {
    "algorithm": "assay:verification",
    "inputs": {"score": "score", "reference": "enrol.subject", "probe": "probe.subject"},
}


def write_people(folder: Path, references: int, probes: int) -> None:
    """Writes a reference for each subject, and then probes. More probes only add rows."""
    rows = np.arange(references + probes)
    subject, enrolled = rows % references, rows < references
    centres = np.random.default_rng(0).standard_normal((references, 16), np.float32)
    x = centres[subject] + np.random.default_rng(1).standard_normal((len(rows), 16), np.float32)
    write_table(folder / "people.parquet", id=rows, subject=subject, enrolled=enrolled, x=x)
    np.savez(folder / "people.npz", subject=subject, enrolled=enrolled, x=x)


def run_plain(folder: Path) -> Finished:
    return run([sys.executable, CODE / "pairs_plain.py"], folder, memory=True)


def check_eer(experiment: Experiment, wanted: Finished) -> None:
    found, eer = experiment.manifest["results"]["errors"]["eer"], float(wanted.output)
    check(math.isclose(found, eer, abs_tol=1e-5), f"the EER is {found}, not {eer}")


def measure(options: Options) -> Iterator[Row]:
    references = max(2, math.isqrt((options.size or 10_000_000) // 10))
    probes, added = 10 * references, math.ceil(references / 10)
    size, folder = references * probes, options.folder()
    whole = write_experiment(folder, "pairs.py", DATABASE, {"score": SCORE, "errors": ERRORS})
    whole = whole.rename(folder / "whole.yaml")
    scores = write_experiment(folder, "pairs.py", DATABASE, {"score": SCORE})
    write_people(folder, references, probes + added)
    wanted_after = run_plain(folder)
    write_people(folder, references, probes)
    wanted = run_plain(folder)

    def plain() -> Figures:
        write_people(folder, references, probes)
        finished = run_plain(folder)
        return {"seconds": finished.seconds, "memory": finished.tree_memory}

    def with_assay() -> Figures:
        write_people(folder, references, probes)
        with Experiment(options, whole) as experiment:
            finished = experiment.run({"score": size}, memory=True)
            check_eer(experiment, wanted)
        return {"seconds": finished.seconds, "memory": finished.tree_memory}

    def growing() -> Figures:
        write_people(folder, references, probes)
        with Experiment(options, scores) as experiment:
            first = experiment.run({"score": size}).seconds
            write_people(folder, references, probes + added)
            second = experiment.run({"score": references * added}).seconds
            experiment.file = whole
            experiment.run({"score": 0})
            check_eer(experiment, wanted_after)
        return {"first": first, "second": second}

    found = alternate({"plain": plain, "assay": with_assay, "growing": growing}, options.repeats)
    label, ours, theirs = f"{size:,} pair scores", found["assay"], found["plain"]
    peer = "NumPy and scikit-learn"
    yield Row(f"{label} and EER: whole process", ours["seconds"], {peer: theirs["seconds"]})
    memory = ours["memory"], {peer: theirs["memory"]}
    yield Row(f"{label} and EER: memory", *memory, Target(below=1024 * MIB), "bytes")
    first, second = found["growing"]["first"], found["growing"]["second"]
    yield Row(f"{label}, no analyzer: first run", first)
    yield Row(
        f"{label}, no analyzer: 1% more probes", second / first, {}, Target(below=0.2), "share"
    )


WORKLOAD = Workload("pairs", measure)
