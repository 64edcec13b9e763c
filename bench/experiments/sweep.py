import assay


@assay.algorithm
def loss(*, x: float = 0.0, y: float = 0.0) -> float:
    return (x - 2) ** 2 + (y + 1) ** 2
