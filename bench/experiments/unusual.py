from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import assay


@dataclass
class Box:
    label: str
    corner: list[float]


@dataclass
class Scene:
    boxes: list[Box]
    note: str | None


@assay.algorithm
def shouted(x: str) -> str:
    return x.upper()


@assay.algorithm
def letters(made: str) -> int:
    return len(made)


@assay.algorithm
def scene(x: int) -> Scene:
    return Scene([Box(f"box {n}", [x, n]) for n in range(x % 7)], None if x % 2 else "even")


@assay.algorithm
def boxes(made: Scene) -> int:
    return len(made.boxes)


@assay.algorithm
def ragged(x: int) -> NDArray[np.float32]:
    return np.full((x % 40, 8), x, np.float32)


@assay.algorithm
def huge(x: int) -> NDArray[np.float32]:
    return np.full((12_500, 1000), x, np.float32)


@assay.algorithm
def rows(made: NDArray[np.float32]) -> int:
    return len(made)


@assay.algorithm
def text(x: Path) -> str:
    return x.read_text()


@assay.algorithm
def plus(x: int, *, step: int = 0) -> int:
    return x + step


@assay.analyzer
def total(size: assay.Many[int]) -> int:
    return sum(size)
