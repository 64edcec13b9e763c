import assay


@assay.algorithm
def burn(x: int, *, rounds: int) -> int:
    for _ in range(rounds):
        x = (x * 48271 + 1) % 2147483647
    return x
