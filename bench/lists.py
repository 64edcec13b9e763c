"""Pages and lists with many experiments, beside the same with a hundredth as many."""

import functools
from collections.abc import Iterator

from bench.harness import Figures, Options, Row, Target, Workload, alternate
from bench.many_runs import ACCURACY, K, fill
from bench.serving import Caller, serving

BEST = f"/api/v1/search?order=-{ACCURACY}"
PATHS = {
    "list of experiments": "/api/v1/objects?kind=experiment",
    "list of runs": "/api/v1/runs",
    "newest runs": "/api/v1/search",
    "best runs": BEST,
    "best with a parameter": f"{BEST}&where={K}%3D3",
    "one experiment's runs": f"{BEST}&where=experiment%3Dtrial7",
    "home page": "/",
    "catalogue page": "/objects?kind=experiment",
    "search page": f"/search?order=-{ACCURACY}",
}
# Someone who may see none of the experiments must not wait for them all to be passed over.
OF_NEWCOMER = ("list of experiments", "best runs", "home page")


def time_all(owner: Caller, newcomer: Caller) -> Figures:
    own = {name: owner.seconds(path) for name, path in PATHS.items()}
    return own | {f"a newcomer's {name}": newcomer.seconds(PATHS[name]) for name in OF_NEWCOMER}


def measure(options: Options) -> Iterator[Row]:
    many = options.size or 100_000
    few = max(many // 100, 10)
    with serving(options) as large, serving(options) as small:
        contenders = {
            name: functools.partial(time_all, fill(server, count), server.user("newcomer"))
            for name, server, count in (("many", large, many), ("few", small, few))
        }
        seconds = alternate(contenders, options.repeats)
    for name, taken in seconds["many"].items():
        itself = {f"at {few:,}": seconds["few"][name]}
        yield Row(f"At {many:,} experiments, {name}", taken, itself, Target(ratio=1 / 2))


WORKLOAD = Workload("lists", measure)
