# mypy: disable-error-code="import-not-found"
"""BEAT: three blocks on its local executor, the fastest that it has.

It caches whole blocks, so changed items are a new version of the database.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from beat.core.data import CachedDataSource
from beat.core.execution import LocalExecutor
from beat.core.experiment import Experiment
from beat.core.hash import hashDataset, toPath

from bench.drivers import SCALE, WEIGHT, Array

VECTOR, NUMBER = "w/vector/1", "w/number/1"
BLOCKS = {
    "a": ("x", f"value * {SCALE}", VECTOR),
    "b": ("a", "value + 1", VECTOR),
    "c": ("b", f"numpy.float64(value.sum()) * {WEIGHT}", NUMBER),
}
ALGORITHM = """import numpy
class Algorithm:
    def process(self, inputs, data_loaders, outputs):
        value = inputs["in"].data.value
        outputs["out"].write({{"value": {}}})
        return True
"""
VIEW = """import collections, numpy
from beat.backend.python.database import View
Item = collections.namedtuple("Item", ["out"])
class Items(View):
    x = None
    def index(self, root_folder, parameters):
        return [Item(i) for i in range(len(numpy.load(root_folder, mmap_mode="r")))]
    def get(self, output, index):
        if self.x is None:
            self.x = numpy.load(self.root_folder)
        return {"value": self.x[self.objs[index].out]}
"""


class OpenFiles:
    """Reads cache files that were left open, and so cannot know whether they are current."""

    def __init__(self) -> None:
        self.sources: dict[str, Any] = {}

    def read(self, name: str, ids: list[int]) -> Array:
        source = self.sources[name]
        return np.asarray([source[item][0].value for item in ids])

    def one(self, item: int) -> float:
        return float(self.sources["c"][item][0].value)


class Driver:
    def __init__(self, store: Path, batch: bool) -> None:
        self.store, self.cache = store, str(store / "cache")
        self.version = len(list(store.glob("x*.npy")))
        self.unchecked = OpenFiles()
        self.planned: dict[str, Any] = {}
        if not self.version:
            self.declare_toolchain()

    def declare(self, name: str, declaration: dict[str, Any], code: str = "") -> None:
        file = self.store / f"{name}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(declaration))
        if code:
            file.with_suffix(".py").write_text(code)

    def declare_toolchain(self) -> None:
        self.declare(f"dataformats/{VECTOR}", {"value": [16, "float32"]})
        self.declare(f"dataformats/{NUMBER}", {"value": "float64"})
        common = {"schema_version": 2, "api_version": 2, "language": "python", "type": "sequential"}
        for name, (_, expression, kind) in BLOCKS.items():
            group = {"inputs": {"in": {"type": VECTOR}}, "outputs": {"out": {"type": kind}}}
            algorithm = {**common, "splittable": True, "groups": [group]}
            self.declare(f"algorithms/w/{name}/1", algorithm, ALGORITHM.format(expression))
        # A toolchain must end in an analyzer. This one is never run.
        groups, results = [{"inputs": {"in": {"type": NUMBER}}}], {"n": {"type": "int32"}}
        analyzer = {**common, "groups": groups, "results": results}
        self.declare("algorithms/w/end/1", analyzer, ALGORITHM.format("value"))
        edges = [(parent, name) for name, (parent, _, _) in BLOCKS.items()] + [("c", "end")]
        block = {"inputs": ["in"], "synchronized_channel": "x"}
        toolchain = {
            "datasets": [{"name": "x", "outputs": ["out"]}],
            "blocks": [{**block, "name": name, "outputs": ["out"]} for name in BLOCKS],
            "analyzers": [{**block, "name": "end"}],
            "connections": [
                {"from": f"{source}.out", "to": f"{to}.in", "channel": "x"} for source, to in edges
            ],
            "representation": {"blocks": {}, "connections": {}, "channel_colors": {}},
        }
        self.declare("toolchains/w/w/1", toolchain)

    def put(self, x: Array) -> None:
        self.version, self.planned = self.version + 1, {}
        file, database = self.store / f"x{self.version}.npy", f"items/{self.version}"
        np.save(file, x)
        sets = [{"name": "x", "template": "x", "view": "Items", "outputs": {"out": VECTOR}}]
        protocols = [{"name": "all", "template": "all", "sets": sets}]
        declaration = {"root_folder": str(file), "protocols": protocols}
        self.declare(f"databases/{database}", declaration, VIEW)
        wiring = {"inputs": {"in": "in"}, "outputs": {"out": "out"}}
        experiment = {
            "datasets": {"x": {"database": database, "protocol": "all", "set": "x"}},
            "blocks": {name: {"algorithm": f"w/{name}/1", **wiring} for name in BLOCKS},
            "analyzers": {"end": {"algorithm": "w/end/1", "inputs": {"in": "in"}}},
            "globals": {"queue": "local", "environment": {"name": "local", "version": "1"}},
        }
        self.declare("experiments/w/w/w/1/w", experiment)
        index = Path(self.cache, toPath(hashDataset(database, "all", "x"), suffix=".db"))
        self.experiment().datasets["x"]["database"].view("all", "x").index(str(index))
        for name, configuration in self.configurations().items():
            executor = LocalExecutor(str(self.store), configuration, self.cache)
            with executor:
                if (result := executor.process())["status"]:
                    raise SystemExit(f"{name} failed: {result['user_error']}")

    def experiment(self) -> Any:
        experiment = Experiment(str(self.store), "w/w/w/1/w")
        if not experiment.valid:
            raise SystemExit("\n".join(experiment.errors))
        return experiment

    def configurations(self) -> dict[str, Any]:
        self.planned = self.planned or self.experiment().setup()
        return {name: self.planned[name]["configuration"] for name in BLOCKS}

    def look_up(self, name: str) -> None:
        path = self.configurations()[name]["outputs"]["out"]["path"]
        source = self.unchecked.sources[name] = CachedDataSource()
        source.setup(f"{self.cache}/{path}.data", str(self.store))

    def fill(self, ids: list[int], x: Array) -> None:
        self.put(x)

    def change(self, ids: list[int], x: Array) -> None:
        everything = np.load(self.store / f"x{self.version}.npy")
        everything[ids] = x
        self.put(everything)

    def read(self, name: str, ids: list[int]) -> Array:
        self.look_up(name)
        return self.unchecked.read(name, ids)

    def one(self, item: int) -> float:
        self.look_up("c")
        return self.unchecked.one(item)
