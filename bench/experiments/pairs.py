import numpy as np
from numpy.typing import NDArray

import assay

Vector = NDArray[np.float32]


@assay.algorithm
def score(reference: assay.Batch[Vector], probe: assay.Batch[Vector]) -> assay.Batch[float]:
    return np.einsum("ij,ij->i", reference, probe).astype(np.float64)
