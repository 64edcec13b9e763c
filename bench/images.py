"""Images through two blocks that pass them on, beside a Go program that only copies and hashes."""

import hashlib
import os
import shutil
from collections.abc import Iterator

import numpy as np

from bench.command import Experiment, write_experiment
from bench.drivers import Array
from bench.harness import (
    MIB,
    ROOT,
    TOOLS,
    Figures,
    Options,
    Row,
    Target,
    Workload,
    alternate,
    check,
)
from bench.process import run

SIDE = 1000
HEADER = f"P5 {SIDE} {SIDE} 255\n".encode()


def image(number: int) -> Array:
    return np.random.default_rng(number).integers(0, 256, (SIDE, SIDE), np.uint8)


def measure(options: Options) -> Iterator[Row]:
    size, folder, digests = options.size or 2_000, options.folder(), []
    (folder / "images").mkdir()
    for number in range(size):
        content = HEADER + image(number).tobytes()
        (folder / "images" / f"{number:08}.pgm").write_bytes(content)
        digests.append(hashlib.sha256(content).hexdigest())
    database = {"files": "images/*.pgm", "protocols": {"all": {"items": "all"}}}
    blocks = {
        "first": {"algorithm": "images.py:first", "inputs": {"image": "items.file"}},
        "second": {"algorithm": "images.py:second", "inputs": {"passed": "first"}},
    }
    file = write_experiment(folder, "images.py", database, blocks)
    run(["go", "build", "-o", TOOLS / "floor", "./bench/floor"], ROOT)

    def floor() -> Figures:
        out = options.folder()
        os.sync()
        finished = run([TOOLS / "floor", "images", out], folder)
        written = sum(path.stat().st_size for path in out.iterdir())
        check(finished.output.split() == digests, "the floor's digests are wrong")
        check(written == size * (len(HEADER) + SIDE * SIDE), "the floor wrote too few bytes")
        shutil.rmtree(out)
        return {"seconds": finished.seconds}

    def with_assay() -> Figures:
        with Experiment(options, file) as experiment:
            finished = experiment.run(dict.fromkeys(blocks, size), memory=True)
            passed = experiment.values("second")
            same = (np.array_equal(passed[number], image(number)) for number in range(size))
            check(len(passed) == size and all(same), "the images changed on their way")
        return {"seconds": finished.seconds, "memory": finished.tree_memory}

    found = alternate({"floor": floor, "assay": with_assay}, options.repeats)
    label, ours = f"{size * SIDE * SIDE / 1e9:g} GB of images, two blocks", found["assay"]
    least = {"Go floor": found["floor"]["seconds"]}
    yield Row(f"{label}: whole process", ours["seconds"], least, Target(0.5))
    yield Row(f"{label}: memory", ours["memory"], {}, Target(below=512 * MIB), "bytes")


WORKLOAD = Workload("images", measure)
