"""The data of `unusual` on a server and in `assay ui`, at a usual size and at ten times that."""

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bench import addresses
from bench.command import Experiment
from bench.harness import MIB, Figures, Options, Row, Target, Workload, alternate, check
from bench.process import run
from bench.report import show
from bench.serving import Caller, Server, browsing, serving
from bench.unusual import CASES, chain, prepare

MOST_TRIALS_ON_SERVER = 1000


@dataclass
class Site:
    """A server or a workspace that has run a case."""

    name: str
    caller: Caller
    wanted: dict[str, str]
    facts: dict[str, Any]
    sizes: Figures = field(default_factory=dict)  # of the pages, in bytes

    def visit(self) -> Figures:
        seconds = {}
        for address, wanted in self.wanted.items():
            path, _, form = address.format(**self.facts).partition(" ")
            started = time.perf_counter()
            content = self.caller.content(path, form or None)
            seconds[label := f"{self.name} {address}"] = time.perf_counter() - started
            text = wanted.format(**self.facts)
            check(text.encode() in content, f"{path} lacks {text!r}: {content[-600:]!r}")
            if content.startswith(b"<!doctype"):
                self.sizes[label] = len(content)
        return seconds


def in_workspace(experiment: Experiment, over: str) -> dict[str, Any]:
    """Runs and sweeps an experiment, and gives what the addresses need to know."""
    experiment.run({"total": 1})
    swept = experiment.call("sweep", "--over", over, "--maximize", "total.value", "--json")
    sweep = json.loads(swept.output)
    sizes = experiment.call("get", "size", "--format", "jsonl").output.splitlines()
    return {
        "run": experiment.manifest["id"],
        "sweep": sweep["id"],
        "trials": len(sweep["trials"]),
        "trial": json.loads(experiment.call("runs", "--json").output)[0]["id"],
        "items": len(sizes),
        "last": len(sizes) - 1,
        "id": json.loads(sizes[-1])["id"],
    }


def write_for_server(file: Path) -> None:
    """Parts an experiment into a database, a toolchain and the rest."""
    database, blocks = json.loads(file.read_text()).values()
    wiring = {name: {"inputs": block.pop("inputs")} for name, block in blocks.items()}
    for name, source in (("size", "made"), ("total", "size")):
        wiring[name]["inputs"] = wiring[name]["inputs"] or {source: source}
    trial = {"database": "data", "toolchain": "chain.yaml", "blocks": blocks}
    for name, content in {"data": database, "chain": {"blocks": wiring}, "trial": trial}.items():
        file.with_name(f"{name}.yaml").write_text(json.dumps(content))


def settled(owner: Caller, path: str, wanted: str) -> Any:
    while (found := owner.api(path))["state"] in ("waiting", "running", "checking"):
        time.sleep(0.05)
    check(found["state"] == wanted, f"{path} is {found}")
    return found


def on_server(
    server: Server, owner: Caller, file: Path, total: int, over: str
) -> tuple[dict[str, Any], Figures]:
    """Takes an experiment to a server and back. Gives the ids that arise, and each step's time."""
    seconds: Figures = {}
    login = {"ASSAY_SERVER": f"http://127.0.0.1:{server.port}", "ASSAY_TOKEN": owner.token}

    def assay(*words: str | Path) -> Any:
        return json.loads(run([server.options.assay, *words, "--json"], file.parent, login).output)

    @contextlib.contextmanager
    def step(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[name] = time.perf_counter() - started

    write_for_server(file)
    with step("install"):
        flags = ("--name", "data", "--owner", "owner", "--open", "--everyone")
        server.admin("database", "add", str(file.with_name("data.yaml")), *flags)
    with step("push"):
        assay("push", "trial.yaml")
    for name, computed in (("run", 1), ("run again", 0)):
        with step(name):
            ran = assay("run", "trial.yaml", "--remote")
        check(ran["results"]["total"]["value"] == total, "the total is wrong")
        check(ran["blocks"]["total"]["computed"] == computed, f"{name} computed {ran['blocks']}")
    with step("sweep"):
        asked = {"run": {"experiment": "trial"}, "over": [over], "maximize": "total.value"}
        sweep = owner.api("/sweeps", asked)["id"]
        while owner.api("/sweeps")["items"][0]["state"] in ("waiting", "running"):
            time.sleep(0.05)
    trials = settled(owner, f"/sweeps/{sweep}", "succeeded")["overview"]["trials"]
    with step("attest"):
        attestation = owner.api("/attestations", {"run": ran["id"], "open": ["*"]})["id"]
        settled(owner, f"/runs/{ran['id']}/attestation", "locked")
    owner.api(f"/attestations/{attestation}/publish", {})
    with step("pull"):
        assay("pull", "owner/trial", pulled := server.options.folder() / "pulled")
    check((pulled / "trial.yaml").is_file(), "the pull lacks the experiment")
    table = {"caption": "Totals", "table": [{"field": "results.total.value"}]}
    report = {"title": "Notes", "runs": [{"name": "a", "run": ran["id"]}], "sections": [table]}
    ids = {"run": ran["id"], "sweep": sweep, "attestation": attestation}
    ids |= {"trial": trials[-1]["run"], "trials": len(trials)}
    return ids | {"report": owner.api("/reports", report)["id"]}, seconds


@contextlib.contextmanager
def sites(
    options: Options, file: Path, total: int, over: tuple[str, str]
) -> Iterator[tuple[list[Site], Figures]]:
    with Experiment(options, file) as experiment, serving(options) as server:
        local = in_workspace(experiment, over[0]) | {"total": total}
        owner = server.user("owner", "--admin")
        paths = owner.api("/openapi.json")["paths"]
        addresses.check_complete(path for path in paths if "get" in paths[path])
        remote, steps = on_server(server, owner, file, total, over[1])
        with browsing(experiment) as user:
            served = Site("serve", owner, addresses.SERVER, local | remote)
            yield [served, Site("ui", user, addresses.WORKSPACE, local)], steps


def visit(all_sites: list[Site]) -> Figures:
    return {label: seconds for site in all_sites for label, seconds in site.visit().items()}


def compare(
    options: Options, what: str, *setups: tuple[Path, int, tuple[str, str]]
) -> Iterator[Row]:
    with sites(options, *setups[0]) as usual, sites(options, *setups[1]) as large:
        contenders = {"usual": partial(visit, usual[0]), "large": partial(visit, large[0])}
        alternate(contenders, 1)
        before, after = alternate(contenders, options.repeats).values()
    sizes = {label: size for site in large[0] for label, size in site.sizes.items()}
    for name, small, big in (("step", usual[1], large[1]), ("address", before, after)):
        worst = max(big, key=lambda label: big[label] / small[label])
        times = f"{show(small[worst], 'seconds')} to {show(big[worst], 'seconds')}"
        label = f"{what}: the {name} that grows most, {worst} ({times})"
        yield Row(label, big[worst] / small[worst], {}, Target(below=12), "times")
    slowest, largest = max(sizes, key=after.__getitem__), max(sizes, key=sizes.__getitem__)
    yield Row(f"{what}: the slowest page, {slowest}", after[slowest], {}, Target(below=1))
    yield Row(
        f"{what}: the largest page, {largest}", sizes[largest], {}, Target(below=MIB), "bytes"
    )


def measure(options: Options) -> Iterator[Row]:
    for case in CASES:
        large = min(case.large, options.size or case.large)
        counts = (max(2, large // 10), large)
        setups = [(*prepare(options, case.write, n), ("seed=1,2",) * 2) for n in counts]
        yield from compare(options, f"{large:,} {case.what}", *setups)
    large = min(5000, options.size or 5000)
    setups = []
    for part in (10, 1):
        here, there = (max(2, n // part) for n in (large, min(large, MOST_TRIALS_ON_SERVER)))
        # On a server each new value costs a new process, so the trials there differ only in seed.
        setups.append((*prepare(options, chain, 2), (f"size.step=1..{here}", f"seed=1..{there}")))
    yield from compare(options, f"{large:,} runs", *setups)


WORKLOAD = Workload("unusual-pages", measure)
