import time

import assay


@assay.algorithm
def slept(x: int) -> int:
    time.sleep(0.05)
    return 2 * x


@assay.analyzer
def total(slept: assay.Many[int]) -> int:
    return sum(slept)
