"""Standard test functions for bench/tpe.py. The sampler was not tuned on any of them."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Params = dict[str, Any]
Vector = Sequence[float]


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    log: bool = False
    integer: bool = False


@dataclass(frozen=True)
class Problem:
    space: dict[str, Span | list[str]]
    loss: Callable[[Params], float]


def camel(x: Vector) -> float:
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def beale(x: Vector) -> float:
    return sum((c - x[0] + x[0] * x[1] ** i) ** 2 for i, c in enumerate((1.5, 2.25, 2.625), 1))


def forrester(x: Vector) -> float:
    return (6 * x[0] - 2) ** 2 * math.sin(12 * x[0] - 4)


def alpine(x: Vector) -> float:
    return sum(abs(v * math.sin(v) + v / 10) for v in x)


def michalewicz(x: Vector) -> float:
    return -sum(math.sin(v) * math.sin(i * v**2 / math.pi) ** 20 for i, v in enumerate(x, 1))


def styblinski_tang(x: Vector) -> float:
    return sum(v**4 - 16 * v**2 + 5 * v for v in x) / 2


def zakharov(x: Vector) -> float:
    slope = sum(i * v / 2 for i, v in enumerate(x, 1))
    return sum(v**2 for v in x) + slope**2 + slope**4


def levy(x: Vector) -> float:
    *head, last = w = [(v + 3) / 4 for v in x]
    return (
        math.sin(math.pi * w[0]) ** 2
        + sum((v - 1) ** 2 * (1 + 10 * math.sin(math.pi * v + 1) ** 2) for v in head)
        + (last - 1) ** 2 * (1 + math.sin(2 * math.pi * last) ** 2)
    )


def griewank(x: Vector) -> float:
    ripple = math.prod(math.cos(v / math.sqrt(i)) for i, v in enumerate(x, 1))
    return 1 + sum(v**2 for v in x) / 4000 - ripple


def dixon_price(x: Vector) -> float:
    return (x[0] - 1) ** 2 + sum(
        (i + 1) * (2 * x[i] ** 2 - x[i - 1]) ** 2 for i in range(1, len(x))
    )


def boxed(
    function: Callable[[Vector], float], size: int, low: float, high: float
) -> Callable[[random.Random], Problem]:
    """Trims the usual box by chance, so that a liking for the centre earns nothing."""

    def make(chance: random.Random) -> Problem:
        names = [f"x{i}" for i in range(size)]
        cut = (high - low) / 5
        return Problem(
            {n: Span(low + chance.uniform(0, cut), high - chance.uniform(0, cut)) for n in names},
            lambda params: function([params[n] for n in names]),
        )

    return make


def training(chance: random.Random) -> Problem:
    """Imitates tuning a model: log scales, integers, choices that interact, and noise."""
    optimisers, activations = ["sgd", "adam", "lion"], ["relu", "tanh", "gelu", "elu"]
    best_rate = {name: chance.uniform(-4.5, -1) for name in optimisers}
    handicap = {name: chance.uniform(0, 0.3) for name in optimisers + activations}
    depth, width = chance.uniform(2, 10), chance.uniform(5, 9)

    def loss(p: Params) -> float:
        misfit = (math.log10(p["rate"]) - best_rate[p["optimiser"]]) ** 2
        misfit += (p["depth"] - depth) ** 2 / 20 + (math.log2(p["width"]) - width) ** 2 / 8
        noise = random.Random(repr(sorted(p.items()))).gauss(0, 0.01)
        return math.log1p(misfit) + handicap[p["optimiser"]] + handicap[p["activation"]] + noise

    return Problem(
        {
            "rate": Span(1e-5, 1.0, log=True),
            "depth": Span(1, 12, integer=True),
            "width": Span(8, 1024, log=True, integer=True),
            "optimiser": optimisers,
            "activation": activations,
        },
        loss,
    )


PROBLEMS: dict[str, Callable[[random.Random], Problem]] = {
    "Forrester 1": boxed(forrester, 1, 0, 1),
    "six-hump camel 2": boxed(camel, 2, -3, 3),
    "Beale 2": boxed(beale, 2, -4.5, 4.5),
    "Alpine 3": boxed(alpine, 3, -10, 10),
    "Michalewicz 5": boxed(michalewicz, 5, 0, math.pi),
    "Styblinski-Tang 5": boxed(styblinski_tang, 5, -5, 5),
    "Zakharov 6": boxed(zakharov, 6, -5, 10),
    "Levy 8": boxed(levy, 8, -10, 10),
    "Griewank 10": boxed(griewank, 10, -600, 600),
    "Dixon-Price 15": boxed(dixon_price, 15, -10, 10),
    "mixed 5": training,
}
