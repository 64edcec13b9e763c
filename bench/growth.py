"""Three sizes of a job, each ten times the one before, and how a time grows between them."""

from itertools import pairwise

from bench.harness import Figures, Options, Row, Target
from bench.report import show

SHARES = {"small": 100, "usual": 10, "large": 1}


def largest(options: Options, own: int) -> int:
    return min(own, options.size or own)


def sizes(large: int) -> dict[str, int]:
    return {name: max(2, large // share) for name, share in SHARES.items()}


def spelt(large: int) -> str:
    return " / ".join(f"{count:,}" for count in sizes(large).values())


def growth(seconds: dict[str, Figures], step: str) -> float:
    """Gives the greater of a step's two ratios."""
    return max(after[step] / before[step] for before, after in pairwise(seconds.values()))


def growth_row(label: str, seconds: dict[str, Figures], step: str) -> Row:
    times = " / ".join(show(figures[step], "seconds") for figures in seconds.values())
    return Row(f"{label} {step} ({times})", growth(seconds, step), {}, Target(below=12), "times")
