"""Filters and sorts many runs over HTTP, beside MLflow on SQLite. Both give the best 100."""

import contextlib
import json
import os
import socket
import subprocess
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import peers
from bench.harness import Figures, Options, Row, Target, Workload, alternate, check
from bench.many_runs import ACCURACY, K, copy_rows, copying, fill, values
from bench.process import NO_TELEMETRY
from bench.serving import Caller, serving

PAGE = 100
MLFLOW = "/api/2.0/mlflow/runs"

peers.REQUIREMENTS["mlflow"] = ["mlflow==3.19.0"]


@contextlib.contextmanager
def mlflow(python: Path, folder: Path) -> Iterator[Caller]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [str(python), "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", "sqlite:///mlflow.db", "--workers", "1"]
    env = os.environ | NO_TELEMETRY | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    env["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # idle processes would take its cores
    log = folder / "log"
    with (
        log.open("w") as out,
        subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=out) as process,
    ):
        try:
            while "Uvicorn running" not in (said := log.read_text()):
                check(process.poll() is None, f"MLflow ended: {said[-2000:]}")
                time.sleep(0.2)
            yield Caller(port)
        finally:
            process.terminate()


def fill_mlflow(caller: Caller, folder: Path, count: int, metrics: list[str]) -> None:
    """Logs one run with the metrics and the parameter that Assay's have, and copies its rows."""
    created = json.loads(caller.content(f"{MLFLOW}/create", {"experiment_id": "0"}))
    run = created["run"]["info"]["run_id"]
    logged = [{"key": name, "value": 0, "timestamp": 1} for name in metrics]
    params = [{"key": "k", "value": "0"}]
    caller.content(f"{MLFLOW}/log-batch", {"run_id": run, "metrics": logged, "params": params})
    where, new = f"t.run_uuid = '{run}'", "printf('%032x', n)"
    with copying(folder / "mlflow.db", count) as db:
        value = "CASE t.key WHEN 'accuracy' THEN accuracy ELSE t.value END"
        copy_rows(db, "runs", where, run_uuid=new)
        copy_rows(db, "params", where, run_uuid=new, value="k")
        for table in ("metrics", "latest_metrics"):
            copy_rows(db, table, where, run_uuid=new, value=value)


def measure(options: Options) -> Iterator[Row]:
    count = options.size or 10_000
    matching = [accuracy for _, accuracy, k in values(count) if k == 3 and accuracy > 0.5]
    best = sorted(matching, reverse=True)[:PAGE]

    def check_order(who: str, found: list[float]) -> None:
        check([round(a, 9) for a in found] == [round(a, 9) for a in best], f"{who} misranked")

    with serving(options) as server, contextlib.ExitStack() as stack:
        owner = fill(server, count)
        query = {"where": [f"{K} = 3", f"{ACCURACY} > 0.5"], "order": f"-{ACCURACY}", "limit": PAGE}
        path = "/search?" + urllib.parse.urlencode(query, doseq=True)
        page = owner.api(path)
        column = page["columns"].index(ACCURACY)
        check_order("Assay", [hit["values"][column] for hit in page["hits"]])
        contenders: dict[str, Callable[[], Figures]] = {
            "assay": lambda: {"seconds": owner.seconds("/api/v1" + path)}
        }
        if python := peers.python_of("mlflow", options, count):
            folder = options.folder()
            peer = stack.enter_context(mlflow(python, folder))
            results = [name for name in page["columns"] if name.startswith("results.")]
            fill_mlflow(peer, folder, count, [name.split(".")[-1] for name in results])
            asking = {
                "experiment_ids": ["0"],
                "filter": "params.k = '3' and metrics.accuracy > 0.5",
                "order_by": ["metrics.accuracy DESC"],
                "max_results": PAGE,
            }
            runs = json.loads(peer.content(f"{MLFLOW}/search", asking)).get("runs", [])
            metrics = [metric for run in runs for metric in run["data"]["metrics"]]
            check_order("MLflow", [each["value"] for each in metrics if each["key"] == "accuracy"])
            contenders["mlflow"] = lambda: {"seconds": peer.seconds(f"{MLFLOW}/search", asking)}
        seconds = {k: v["seconds"] for k, v in alternate(contenders, options.repeats).items()}
    label = f"Search and sort {count:,} experiments"
    yield Row(label, seconds.pop("assay"), seconds, Target(ratio=10))


WORKLOAD = Workload("search", measure)
