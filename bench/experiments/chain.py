import assay


@assay.algorithm
def add(x: int, *, amount: int) -> int:
    return x + amount


@assay.analyzer
def total(x: assay.Many[int]) -> int:
    return sum(x)
