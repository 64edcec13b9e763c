"""What every workload shares.

A module of this package becomes a workload by defining `WORKLOAD = Workload(name, measure)`.
`measure` runs its contenders with `alternate`, checks each result with `check`, and yields rows.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools" / "bench"
MIB = 1 << 20

Figures = dict[str, float]
Unit = Literal["seconds", "bytes", "count", "share", "times"]


class Failure(Exception):
    """A timed run failed or gave a wrong result, so its time means nothing."""


def check(right: object, complaint: str) -> None:
    if not right:
        raise Failure(complaint)


@dataclass(frozen=True)
class Options:
    assay: Path  # the command under test
    scratch: Path  # emptied after each workload
    repeats: int
    size: int | None  # in place of the workload's own
    peers: frozenset[str]  # those that may run
    peer_limit: int | None  # the most items that a peer is given
    notes: list[str] = field(default_factory=list)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def note(self, text: str) -> None:
        """Adds a line below the table."""
        if text not in self.notes:
            self.notes.append(text)


@dataclass(frozen=True)
class Target:
    """Bounds on the ratio of the best peer's figure to Assay's, or on Assay's own figure."""

    ratio: float | None = None
    below: float | None = None
    at_least: float | None = None
    exactly: int | None = None


@dataclass(frozen=True)
class Row:
    """One line of the table. Of the peers' figures, the lowest is the best."""

    label: str
    assay: float
    peers: Mapping[str, float] = field(default_factory=dict)
    target: Target | None = None
    unit: Unit = "seconds"


@dataclass(frozen=True)
class Workload:
    name: str
    measure: Callable[[Options], Iterable[Row]]


def alternate(contenders: Mapping[str, Callable[[], Figures]], repeats: int) -> dict[str, Figures]:
    """Runs the contenders in turn, so that noise falls on all alike, and gives their medians."""
    runs: dict[str, list[Figures]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            runs[name].append(contender())
    return {name: medians(figures) for name, figures in runs.items()}


def medians(runs: list[Figures]) -> Figures:
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}
