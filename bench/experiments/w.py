import numpy as np
from numpy.typing import NDArray

import assay

Vector = NDArray[np.float32]


@assay.algorithm
def item_a(x: Vector, *, scale: float) -> Vector:
    return x * scale


@assay.algorithm
def item_b(a: Vector) -> Vector:
    return a + 1


@assay.algorithm
def item_c(b: Vector, *, w: float) -> float:
    return float(b.sum()) * w


@assay.algorithm
def batch_a(x: assay.Batch[Vector], *, scale: float) -> assay.Batch[Vector]:
    return x * scale


@assay.algorithm
def batch_b(a: assay.Batch[Vector]) -> assay.Batch[Vector]:
    return a + 1


@assay.algorithm
def batch_c(b: assay.Batch[Vector], *, w: float) -> assay.Batch[float]:
    return b.sum(axis=1) * w
