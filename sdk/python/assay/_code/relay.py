"""Carries what child processes observe back to their parent, through a file that they append to."""

from __future__ import annotations

import json
import os

from .observations import status

Found = dict[tuple[str, str], str]


class Relay:
    def __init__(self, folder: str, parent: int) -> None:
        self._path = os.path.join(folder, f".observed-{parent}")
        self._parent = parent

    def in_child(self) -> bool:
        return os.getpid() != self._parent

    def send(self, found: Found) -> None:
        """Write at once, since a pool's children are killed and not asked to end."""
        lines = "".join(json.dumps([*key, digest]) + "\n" for key, digest in found.items())
        with open(self._path, "ab", buffering=0) as file:
            file.write(lines.encode())

    def receive(self) -> Found:
        if status(self._path) is None:
            return {}
        os.rename(self._path, taken := self._path + "-taken")
        with open(taken) as file:
            lines = [json.loads(line) for line in file if line.endswith("\n")]
        os.remove(taken)
        return {(kind, name): digest for kind, name, digest in lines}
