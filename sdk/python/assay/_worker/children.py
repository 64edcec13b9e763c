"""Lets a child that multiprocessing spawns, and does not fork, import the worker's own code."""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

from .._code import Sources

_VARIABLE = "ASSAY_WORKER_SOURCES"


def share(sources: Sources, scratch: str) -> None:
    os.environ[_VARIABLE] = os.path.join(scratch, ".sources")
    with open(os.environ[_VARIABLE], "wb") as file:
        marshal.dump((str(sources.root), sources.texts), file)
    # Such a child starts by running its parent's main module again, so this one poses as that.
    sys.modules["__main__"].__spec__ = ModuleSpec(__name__, None)


if __name__ == "__mp_main__":
    _root, _texts = marshal.loads(Path(os.environ[_VARIABLE]).read_bytes())
    Sources(Path(_root), _texts).install()
