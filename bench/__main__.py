"""Measures Assay beside its peers and prints one table. docs/speed.md gives the method."""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

from bench import peers, report
from bench.harness import Failure, Options, Row, Workload


def discover() -> dict[str, Workload]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [importlib.import_module(f"bench.{name}") for name in names if name != "__main__"]
    return {m.WORKLOAD.name: m.WORKLOAD for m in modules if hasattr(m, "WORKLOAD")}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse(workloads: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(workloads)} (default all)")
    add("--size", type=positive, help="the number of items, in place of each workload's own")
    add("--repeats", type=positive, default=3, help="runs of each contender (default 3)")
    add("--peers", nargs="+", choices=list(peers.REQUIREMENTS), help="run only these peers")
    add("--no-peers", action="store_true", help="run no peer; floors still run")
    add("--peer-limit", type=positive, metavar="N", help="run no peer on more than N items")
    add("--assay", type=Path, default=Path(sys.executable).with_name("assay"), help="the command")
    add("--scratch", type=Path, help="a folder on the disk to measure (default: the temporary one)")
    add("--markdown", action="store_true", help="print the table as Markdown")
    args = parser.parse_args()
    if unknown := [name for name in args.workloads if name not in workloads]:
        parser.error(f"there is no workload {unknown[0]!r}; choose from {', '.join(workloads)}")
    if not args.assay.is_file():
        parser.error(f"{args.assay} does not exist; run `make bench`, or give --assay")
    return args


def main() -> int:
    workloads = discover()
    args = parse(list(workloads))
    chosen = frozenset(() if args.no_peers else args.peers or peers.REQUIREMENTS)
    rows: list[Row] = []
    notes = [
        f"Medians of {args.repeats} alternating runs, on {os.cpu_count()} cores, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}. "
        "A ratio is the best peer's figure divided by Assay's."
    ]
    failed = False
    for name in args.workloads or workloads:
        print(f"measuring {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.scratch) as scratch:
            places = args.assay.absolute(), Path(scratch).resolve()
            options = Options(*places, args.repeats, args.size, chosen, args.peer_limit, notes)
            try:
                for row in workloads[name].measure(options):
                    rows.append(row)
            except Failure as failure:
                options.note(f"{name} FAILED: {failure}")
                failed = True
    print(report.table(rows, args.markdown), end="\n\n")
    for note in notes:
        print("-", note.replace("\n", "\n    "))
    return int(failed or any(report.judge(row)[1] == "missed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
