"""The digits example, submitted to an idle server, beside the same run locally.

Both start with no values, and read the digits from a table, so that neither runs a view.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_digits

from bench.command import Experiment, environment, write_table
from bench.harness import ROOT, Figures, Options, Row, Target, Workload, alternate, check
from bench.process import run

ACCURACY = 0.98
DATABASE = {
    "table": "digits.parquet",
    "protocols": {"standard": {"train": "row % 2 == 0", "test": "row % 2 == 1"}},
}


def measure(options: Options) -> Iterator[Row]:
    folder, data = options.folder() / "digits", options.folder()
    shutil.copytree(ROOT / "examples" / "digits", folder, ignore=shutil.ignore_patterns(".*"))
    pixels, labels = load_digits(return_X_y=True)
    write_table(folder / "digits.parquet", row=np.arange(len(labels)), pixels=pixels, label=labels)
    (folder / "digits.yaml").write_text(json.dumps(DATABASE))
    file, env, users = folder / "experiment.yaml", environment(data), itertools.count()
    file.write_text("database: digits.yaml\ntoolchain:" + file.read_text().split("\ntoolchain:")[1])

    def admin(*words: str) -> str:
        return run([options.assay, "admin", *words, "--data", data], folder, env).output.strip()

    def checked(printed: str, seconds: float) -> Figures:
        accuracy = json.loads(printed)["results"]["score"]["accuracy"]
        check(abs(accuracy - ACCURACY) < 0.01, f"the accuracy is {accuracy}")
        return {"seconds": seconds}

    def locally() -> Figures:
        finished = Experiment(options, file).call("run", "--json")
        return checked(finished.output, finished.seconds)

    def remotely(database: str) -> Figures:
        token = admin("user", "add", f"user{next(users)}")
        command = [str(options.assay), "run", "--json", "--remote", "--database", database]
        finished = run(command, folder, {"ASSAY_SERVER": url, "ASSAY_TOKEN": token})
        return checked(finished.output, finished.seconds)

    adding = ("database", "add", "digits.yaml", "--everyone", "--name")
    admin(*adding, "open", "--open")
    admin(*adding, "sequestered", "--secret", "test.label")
    log = data / "log"
    serve = [str(options.assay), "serve", "--data", str(data), "--listen", "127.0.0.1:0"]
    with log.open("w") as out, subprocess.Popen(serve, env=os.environ | env, stderr=out) as server:
        try:
            while not (announced := re.search(r'"url":"(.*?)"', log.read_text())):
                check(server.poll() is None, f"the server ended: {log.read_text()}")
                time.sleep(0.05)
            url = announced[1]
            contenders = {
                "local": locally,
                "open": lambda: remotely("open"),
                "sequestered": lambda: remotely("sequestered"),
            }
            alternate(contenders, 1)  # the server has been idle, not just started
            seconds = alternate(contenders, 3 * options.repeats)
        finally:
            server.terminate()
    for name in ("open", "sequestered"):
        local = {"locally": seconds["local"]["seconds"]}
        label = f"Digits on an idle server, {name}"
        yield Row(label, seconds[name]["seconds"], local, Target(ratio=1 / 1.5))


WORKLOAD = Workload("server", measure)
