"""A view: code that yields a database's items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import assay


@dataclass
class Digit:
    name: str
    row: int
    pixels: NDArray[np.float64]
    label: int


@assay.algorithm
def digits() -> Iterator[Digit]:
    for row, (pixels, label) in enumerate(zip(*load_digits(return_X_y=True), strict=True)):
        yield Digit(f"digit{row}", row, pixels, label)
