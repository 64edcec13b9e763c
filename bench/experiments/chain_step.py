"""One block of the chain, for peers that pass files: `python chain_step.py IN OUT AMOUNT|total`."""

import sys
from pathlib import Path


def step(source: str, out: str, action: str) -> None:
    numbers = [int(word) for word in Path(source).read_text().split()]
    results = [sum(numbers)] if action == "total" else [n + int(action) for n in numbers]
    Path(out).write_text("\n".join(map(str, results)))


if __name__ == "__main__":
    step(*sys.argv[1:])
