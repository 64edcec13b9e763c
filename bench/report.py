"""Judges rows against their targets, and lays them out as one table."""

from bench.harness import MIB, Row, Unit

HEADER = ("Workload", "Assay", "Best peer", "Ratio", "Target", "Verdict", "Other peers")


def show(value: float, unit: Unit) -> str:
    if unit == "bytes":
        return f"{value / MIB:,.1f} MiB" if value >= MIB else f"{value / 1024:,.0f} KiB"
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "times":
        return f"{rounded(value)}x"
    if unit == "share":
        return f"{value:.0%}"
    return f"{rounded(value)} s" if value >= 1 else f"{rounded(1000 * value)} ms"


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def ratio(row: Row) -> float | None:
    return min(row.peers.values()) / row.assay if row.peers and row.assay > 0 else None


def judge(row: Row) -> tuple[str, str]:
    """Gives the target in words, and the verdict."""
    target = row.target
    if target is None:
        return "", ""
    if target.ratio is not None:
        wanted, reached = f"{target.ratio:.3g}x", ratio(row)
        met = None if reached is None else reached >= target.ratio
    elif target.below is not None:
        wanted = f"under {show(target.below, row.unit)}"
        met = row.assay < target.below if row.assay > 0 else None
    elif target.exactly is not None:
        wanted, met = f"exactly {target.exactly:,}", row.assay == target.exactly
    else:
        assert target.at_least is not None
        wanted, met = f"{show(target.at_least, row.unit)} or more", row.assay >= target.at_least
    return wanted, {True: "met", False: "missed", None: "not judged"}[met]


def cells(row: Row) -> tuple[str, ...]:
    ranked = sorted(row.peers.items(), key=lambda peer: peer[1])
    best, *others = [f"{name} {show(value, row.unit)}" for name, value in ranked] or [""]
    reached = ratio(row)
    times = "" if reached is None else f"{rounded(reached)}x"
    return row.label, show(row.assay, row.unit), best, times, *judge(row), ", ".join(others)


def table(rows: list[Row], markdown: bool) -> str:
    lines = [HEADER, *map(cells, rows)]
    if markdown:
        lines.insert(1, ("---",) * len(HEADER))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
