"""One block that only sleeps, on many workers, beside the time that the sleeping alone takes.

Each worker is a process of its own with one core on offer. The time runs from submission to the
result, so it has the start of every sandbox and interpreter in it.
"""

import contextlib
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.command import CODE, environment
from bench.harness import Options, Row, Target, Workload, check
from bench.serving import Caller, Server, encoded, serving

WORKERS, SLEEP = 64, 0.05
EXPERIMENT = """database: numbers
blocks:
  slept: {algorithm: sleep.py:slept, inputs: {x: all.x}, queue: hosts}
  total: {algorithm: sleep.py:total}
"""


@contextlib.contextmanager
def working(server: Server, owner: Caller, name: str) -> Iterator[None]:
    folder = server.options.folder()
    (folder / "token").write_text(owner.api("/workers", {"name": name})["token"])
    command = [str(server.options.assay), "worker", "--server", f"http://127.0.0.1:{server.port}"]
    command += ["--token-file", "token", "--data", ".", "--queue", "hosts", "--cores", "1"]
    env = os.environ | environment(folder)
    with subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(options: Options) -> Iterator[Row]:
    count = options.size or 150_000
    with serving(options) as server, contextlib.ExitStack() as workers:
        owner = server.user("owner", "--admin")
        (server.data / "x.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(count)))
        database = {"table": "x.csv", "protocols": {"only": {"all": "x >= 0"}}}
        (server.data / "x.yaml").write_text(json.dumps(database))
        server.admin("database", "add", "x.yaml", "--name", "numbers", "--open", "--everyone")
        server.admin("queue", "set", "hosts", "--on", "workers", "--grant", "everyone")
        files = encoded({"e.yaml": EXPERIMENT, "sleep.py": (CODE / "sleep.py").read_text()})
        owner.api("/objects", {"kind": "experiment", "name": "e", "main": "e.yaml", "files": files})
        for n in range(WORKERS):
            workers.enter_context(working(server, owner, f"host{n}"))
        deadline = time.monotonic() + 300
        while sum(w["connected"] for w in owner.api("/workers?limit=200")["items"]) < WORKERS:
            check(time.monotonic() < deadline, "not all workers joined")
            time.sleep(0.5)

        started, spent = time.perf_counter(), processor_seconds(server.pid)
        path = "/runs/" + owner.api("/runs", {"experiment": "owner/e/1"})["id"]
        while "outcome" not in (run := owner.api(path)):
            time.sleep(0.1)
        seconds, spent = time.perf_counter() - started, processor_seconds(server.pid) - spent
        scalars = [result["scalars"] for result in run["outcome"].get("results", [])]
        check(scalars == [[["value", count * (count - 1)]]], f"the run gave {run['outcome']}")
        shards = re.findall(rb"^assay_worker_shards_total (\d+)", owner.content("/metrics"), re.M)
    label, rate = f"{WORKERS} workers, {count:,} items of 50 ms", count * SLEEP / WORKERS / seconds
    yield Row(f"{label}, share of the ideal rate", rate, target=Target(at_least=0.9), unit="share")
    yield Row(f"{label}, the server's processor time for each shard", spent / int(shards[0]))
    yield Row(
        f"{label}, shards for each worker and second",
        int(shards[0]) / WORKERS / seconds,
        unit="times",
    )


WORKLOAD = Workload("workers", measure)
