"""Lets a child that multiprocessing spawns import the worker's code, and report its reads."""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

from .._code import Sources, Watcher

_VARIABLE = "ASSAY_WORKER_SOURCES"


def share(sources: Sources, declared: list[str], own: list[str]) -> None:
    os.environ[_VARIABLE] = os.path.join(own[0], ".sources")
    with open(os.environ[_VARIABLE], "wb") as file:
        marshal.dump((str(sources.root), sources.texts, declared, own, os.getpid()), file)
    # Such a child starts by running its parent's main module again, so this one poses as that.
    sys.modules["__main__"].__spec__ = ModuleSpec(__name__, None)


if __name__ == "__mp_main__":
    _root, _texts, _declared, _own, _worker = marshal.loads(
        Path(os.environ[_VARIABLE]).read_bytes()
    )
    _sources = Sources(Path(_root), _texts)
    _sources.install()
    Watcher(_sources, _declared, _own).start(_worker)
