"""Drives the `assay` command."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.harness import Options, check
from bench.process import Finished, run


def environment(store: Path) -> dict[str, str]:
    return {"ASSAY_HOME": str(store), "ASSAY_PYTHON": sys.executable}


class Experiment:
    """An experiment's file, with a store that starts out empty."""

    def __init__(self, options: Options, file: Path) -> None:
        self.options, self.file = options, file
        self.store = options.folder() / "store"
        self.manifest: dict[str, Any] = {}

    def call(self, *words: str | Path, memory: bool = False) -> Finished:
        command = [self.options.assay, *words]
        return run(command, self.file.parent, environment(self.store), memory=memory)

    def run(self, computed: dict[str, int], *, memory: bool = False) -> Finished:
        """Runs the experiment, and checks how many values the named blocks computed."""
        os.sync()
        finished = self.call("run", self.file, "--json", memory=memory)
        self.manifest = json.loads(finished.output)
        for name, count in computed.items():
            block = self.manifest["blocks"][name]
            check(block["computed"] == count, f"{name} computed {block['computed']}, not {count}")
            if count:
                self.options.note(f"`assay run` used the sandbox mode {block['isolation']}.")
        return finished

    def values(self, wire: str, *ids: str) -> NDArray[Any]:
        out = self.store.with_name("values.npy")
        self.call("get", "--file", self.file, wire, *ids, "--output", out)
        values: NDArray[Any] = np.load(out)
        return values
