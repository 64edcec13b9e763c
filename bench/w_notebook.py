"""Every row of workload W, through the API that a notebook uses."""

from collections.abc import Iterator

from bench import w
from bench.harness import Figures, Options, Row, Target, Unit


def rows(options: Options, size: int, found: dict[str, Figures]) -> Iterator[Row]:
    def row(
        label: str, figure: str, target: Target | None, mode: str = "item", unit: Unit = "seconds"
    ) -> Row:
        ours = found[f"assay {mode}"][figure.removeprefix("unchecked ")]
        return Row(
            f"W notebook, {size:,}: {label}", ours, w.of_peers(found, figure, mode), target, unit
        )

    def times(ratio: float, from_size: int = w.SIZES[-1]) -> Target | None:
        return Target(ratio) if options.size or size >= from_size else None

    for mode, (words, ratio) in w.MODES.items():
        yield row(f"cold, {words}", "cold", times(ratio), mode)
    yield row("warm, read every c", "read", times(10))
    yield row("warm, whole new process", "reopen process", times(3, 20_000))
    yield row("change 1%, read every c", "change", times(10))
    calls = 3 * len(range(1, size, 100))
    yield row("change 1%, calls", "calls", Target(exactly=calls), unit="count")
    yield row("one warm value", "one", times(4))
    yield row("disk", "disk", times(1, 20_000), unit="bytes")
    if w.of_peers(found, "unchecked read"):
        yield row("read every c, peers unchecked", "unchecked read", None)
        yield row("one value, peers unchecked", "unchecked one", None)
        options.note(
            "CocoIndex and BEAT have no getter. A read is CocoIndex's `update` and a query of its "
            'target, or BEAT\'s opening of its cache file. The rows "peers unchecked" leave out '
            "the update and the opening, so those reads cannot tell that a value is stale."
        )
