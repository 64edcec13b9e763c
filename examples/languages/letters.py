"""Features of a sentence."""

from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

import assay


@assay.algorithm
def frequencies(text: str) -> NDArray[np.float64]:
    counts = np.array([text.count(letter) for letter in ascii_lowercase], np.float64)
    return np.sqrt(counts / len(text))
