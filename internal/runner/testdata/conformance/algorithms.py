"""The functions of the conformance suite, in Python."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

import assay

Vector = Annotated[NDArray[np.float64], assay.Shape(None)]


@dataclass
class Part:
    name: str
    box: Vector


@dataclass
class Everything:
    flag: bool
    small: np.int8
    wide: int
    unsigned: np.uint32
    single: np.float32
    number: float
    z: complex
    text: str
    blob: bytes
    fixed: Annotated[NDArray[np.int32], assay.Shape(2, 3)]
    grid: NDArray[np.float32]
    maybe: int | None
    names: list[str]
    parts: list[Part]


@assay.algorithm
def echo(x: Everything) -> Everything:
    return x


@assay.algorithm
def corner(x: NDArray[np.float64]) -> float:
    return float(x[0, 2])


@assay.algorithm
def scale(
    x: float,
    offset: float | None = None,
    *,
    by: Annotated[float, assay.Range(0.5, 8, log=True)] = 2.0,
    times: int = 1,
    sign: Literal["plus", "minus"] = "plus",
) -> float:
    return (1 if sign == "plus" else -1) * x * by * times + (offset or 0)


@assay.algorithm(batch_size=2)
def sizes(x: assay.Batch[float]) -> assay.Batch[float]:
    return x + 100 * len(x)


@assay.algorithm
def words(text: str) -> Iterator[str]:
    yield from text.split()


class Centre:
    def __init__(self, mean: float) -> None:
        self.mean = mean


@assay.algorithm
def fit(x: assay.Many[Vector]) -> Centre:
    return Centre(float(np.asarray(x)[:, 1].mean()))


@assay.algorithm
def centred(x: assay.Batch[float], centre: Centre) -> assay.Batch[float]:
    return x - centre.mean


@dataclass
class Summary:
    count: int
    last: str
    curve: assay.Plot


@assay.analyzer
def summarise(x: assay.Many[str]) -> Summary:
    return Summary(len(x), x[-1], assay.Plot("Lengths").line([0, 1], [len(x), np.nan]))


@assay.analyzer
def extremes(x: assay.Many[float]) -> dict[str, float]:
    return {"least": min(x), "most": max(x)}


@assay.algorithm
def draw(x: int, rng: np.random.Generator) -> float:
    return x + rng.random()


@assay.algorithm
def stamp(file: Path, *, weights: Path) -> Path:
    out = Path(tempfile.gettempdir(), "out.txt")
    out.write_text(f"{file.name} {file.read_text()} {weights.name} {weights.read_text()}")
    return out


earlier: list[Path] = []


@assay.algorithm
def scribble(file: Path) -> str:
    names = [each.name for each in file.parent.iterdir()]
    seen = f"{' '.join(names)} {file.read_text()} {sum(each.exists() for each in earlier)}"
    earlier.append(file)
    for path in (file, file.with_name(".beside")):
        path.write_text("scribble")
    return seen


def spoiled(path: Path, how: int) -> str:
    seen = f"{path.name} {path.read_text()}"
    if how == 1:
        path.write_text("x")
    elif how == 2:
        path.unlink()
    return seen


@assay.algorithm
def spoil(how: int, model: Path) -> str:
    return spoiled(model, how)


@assay.algorithm
def spoil_all(how: int, members: assay.Many[Path]) -> str:
    return " ".join(spoiled(each, how) for each in members)


@assay.algorithm
def peek(path: str) -> str:
    return Path(path).read_text()


def divide(x: int) -> float:
    if x == 0:
        raise ValueError("nothing to divide by")
    return 1 / x


@assay.algorithm
def inverse(x: int) -> float:
    print("at", x)
    return divide(x)


@assay.algorithm
def inverses(x: assay.Batch[int]) -> assay.Batch[float]:
    return [divide(int(each)) for each in x]


@assay.algorithm
def countdown(x: int) -> Iterator[float]:
    for each in (x, x - 1):
        yield divide(each)


@assay.algorithm
def short(x: assay.Batch[int]) -> assay.Batch[int]:
    return x[1:]


@assay.algorithm
def fragile(x: int) -> int:
    return os._exit(7) if x == 7 else x


@assay.algorithm
def train(x: int, checkpoint: assay.Checkpoint) -> str:
    if (checkpoint / "state").exists():
        return (checkpoint / "state").read_text()
    assay.log(step=1, loss=0.5)
    (checkpoint / "state").write_text("committed")
    checkpoint.commit()
    (checkpoint / "state").write_text("lost")
    os._exit(x)


@assay.algorithm(version=3, repeatable=False)
def marked(x: int) -> int:
    return x
