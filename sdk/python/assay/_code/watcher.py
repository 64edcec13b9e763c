"""Notes the files, folders, variables and modules that code turns out to read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING, Any

from . import hooks, packages
from .observations import (
    Observation,
    Signature,
    file_digest,
    folder_digest,
    is_folder,
    signature,
    status,
    variable_digest,
)
from .path_strings import named_paths
from .places import is_input, place_of_file
from .relay import Relay

if TYPE_CHECKING:
    from .sources import Sources

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/lib", "/usr/lib", "/System", "/private/etc")
_SYSTEM_DATA = ("zoneinfo", "fonts", "locale", "mime", "ca-certificates")


def _absolute(path: object) -> str | None:
    if not isinstance(path, str | bytes | os.PathLike):
        return None
    name = os.fsdecode(path)
    if "\0" in name:
        return None
    # After a link, ".." does not lead where its spelling suggests.
    return os.path.realpath(name) if ".." in name else os.path.abspath(name)


class Watcher:
    """Collects observations between start and stop.

    Code may keep what it has read, so an observation also holds for the values that
    the same process computes later.
    """

    def __init__(self, sources: Sources | None, declared: list[str], scratch: list[str]) -> None:
        self.running = False
        self.found: dict[tuple[str, str], str] = {}
        self._sources = sources
        ignored = [*_SYSTEM, *(f"/usr/share/{name}" for name in _SYSTEM_DATA), *declared, *scratch]
        ignored += [f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)]
        ignored += [sys.executable, os.path.expanduser("~/.cache/matplotlib")]
        spellings = (os.path.abspath, os.path.realpath)
        self._ignored = tuple({spell(path) + "/" for path in ignored for spell in spellings})
        self._guessed: set[tuple[str, str]] = set()  # named by a string, not seen being read
        self._written: set[str] = set()
        self._creating: set[str] = set()
        self._created: dict[str, Signature] = sources.import_watcher._created if sources else {}
        self._from_imports: set[tuple[str, str]] = set()
        self._modules: set[str] = set()
        self._module_count = 0
        self._scratch = scratch[0] if scratch else None
        self._relay: Relay | None = None
        self._relayed = 0
        self._given = set(sources.texts) if sources else set()  # the recipe's own concern

    def start(self, parent: int | None = None) -> None:
        """Start watching, for this process or on behalf of a parent."""
        if not self.running:
            if self._scratch:
                self._relay = Relay(self._scratch, parent or os.getpid())
            if len(sys.modules) != self._module_count:
                self._modules, self._module_count = set(sys.modules), len(sys.modules)
            self.running = True
            hooks.add(self)

    def stop(self) -> None:
        if self.running:
            hooks.remove(self)
            self.running = False
            self._note_new_modules()
            self._hear_children()
            while self._creating:
                path = self._creating.pop()
                if created := signature(path):
                    self._created[path] = created

    def _hear_children(self) -> None:
        with hooks.unwatched():
            for key, digest in self._relay.receive().items() if self._relay else ():
                if not self._is_own(key[1]):
                    self.found.setdefault(key, digest)

    def tell_parent(self) -> None:
        if len(self.found) != self._relayed and self._relay and self._relay.in_child():
            self._relay.send(dict(islice(self.found.items(), self._relayed, None)))
            self._relayed = len(self.found)

    def seen_reading(self) -> set[tuple[str, str]]:
        """Return what was really read since the last take, and not just named by a string."""
        return self.found.keys() - self._guessed

    def take(self) -> list[Observation]:
        """Return what was observed since the last take."""
        if self.running:
            with hooks.unwatched():
                self._note_new_modules()
                self._hear_children()
        found, self.found = self.found, {}
        self._guessed.clear()
        self._written.clear()
        if self._sources:
            for key, digest in self._sources.import_watcher.found.items():
                if key not in self._from_imports and not self._ignores(key[1]):
                    self._from_imports.add(key)
                    found[key] = digest
        return [Observation(kind=k, name=n, digest=d) for (k, n), d in sorted(found.items())]

    def consider(self, strings: Iterable[str]) -> None:
        """Observe what the strings name, in case native code reads it unseen."""
        root = str(self._sources.root) if self._sources else os.getcwd()
        with hooks.unwatched():
            for key in named_paths(strings, root, self._ignores):
                if key not in self.found and key[1] not in self._written:
                    self._observe(*key)
                    self._guessed.add(key)

    def on_open(self, path: object, mode: object, flags: int) -> None:
        name = _absolute(path)
        if name is None or is_input(name) or self._ignores(name):
            return
        if flags & os.O_TRUNC or (flags & os.O_CREAT and status(name) is None):
            self._wrote(name)
            # What is appended to stays an input for those who read it.
            if not flags & os.O_APPEND:
                self._creating.add(name)
        elif flags & os.O_ACCMODE == os.O_WRONLY:
            self._wrote(name)
        else:
            self._observe("file", name)

    def on_read(self, path: object) -> None:
        if name := _absolute(path):
            self._observe("file", name)

    def on_list(self, path: object) -> None:
        if name := _absolute("." if path is None else path):
            self._observe("folder", name)

    def on_make_folder(self, path: object, *_: object) -> None:
        name = _absolute(path)
        if name and status(name) is None:
            self._wrote(name)
            self._creating.add(name)

    def on_rename(self, source: object, target: object, *_: object) -> None:
        old, new = _absolute(source), _absolute(target)
        if old and new and self._is_own(old):
            self._wrote(new)
            self._creating.add(new)
        else:
            self.on_read(old)

    def on_execute(self, code: Any) -> None:
        """A child may never say which modules it has imported, so each is noted as it runs."""
        is_module = getattr(code, "co_name", "") == "<module>" and os.path.isabs(code.co_filename)
        fresh = is_module and code.co_filename not in self._given
        if fresh and self._relay and self._relay.in_child():
            self._note_module(code.co_filename)

    def on_module_named(self, name: object, *_: object) -> None:
        """Cover a loaded module that code finds by a name, as a pickle or a plug-in loader does."""
        file = getattr(sys.modules.get(str(name)), "__dict__", {}).get("__file__")
        if isinstance(file, str) and place_of_file(file) == "local":
            self._note_module(os.path.abspath(file))

    def on_variable(self, name: str) -> None:
        self.found.setdefault(("variable", name), variable_digest(name))

    def on_database(self, path: Any) -> None:
        name = os.fsdecode(path)
        if name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        if name not in ("", ":memory:"):
            self.on_read(name)
            log = status(name + "-wal")
            if log is None or log.st_size:
                self.on_read(name + "-wal")

    def on_library(self, path: Any) -> None:
        if path and "/" in os.fsdecode(path):
            self.on_read(path)

    def on_shell(self, command: Any) -> None:
        self.on_program("/bin/sh", [command])

    def on_program(self, program: Any, arguments: Any, folder: object = None, *_: object) -> None:
        import re
        import shutil

        start = _absolute(folder) or os.getcwd()
        listed = arguments if isinstance(arguments, list | tuple) else [arguments]
        words = [os.fsdecode(word) for word in listed]
        parts = [part for word in words for part in re.findall(r"""[^\s'"=<>|;&]+""", word)]
        self.on_read(shutil.which(os.fsdecode(program)))
        for word in {*words, *parts}:
            path = os.path.join(start, word)
            if status(path) is not None:
                self.on_read(path)

    def _ignores(self, path: str) -> bool:
        inside = path + "/"
        return inside.startswith(self._ignored) or place_of_file.__wrapped__(inside) != "local"

    def _is_own(self, path: str) -> bool:
        if is_input(path):
            return True
        above = path
        while above and self._creating:
            if above in self._creating:
                return True
            above = above.rpartition("/")[0]
        return path in self._created and self._created[path] == signature(path)

    def _wrote(self, path: str) -> None:
        self._written.add(path)
        for key in (("file", path), ("folder", os.path.dirname(path))):
            if key in self._guessed:  # the string named an output
                self.found.pop(key, None)

    def _observe(self, kind: str, path: str) -> None:
        self._guessed.discard((kind, path))
        if (kind, path) in self.found or self._ignores(path) or self._is_own(path):
            return
        if kind == "folder" and status(path) is not None and not is_folder(path):
            return
        digest = file_digest(path) if kind == "file" else folder_digest(path)
        if digest is not None:
            self.found[kind, path] = digest

    def _note_new_modules(self) -> None:
        if len(sys.modules) == self._module_count:
            return
        known, self._modules = self._modules, set(sys.modules)
        self._module_count = len(self._modules)
        for name in self._modules - known:
            module = sys.modules.get(name)
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str):
                self._note_module(os.path.abspath(file))

    def _note_module(self, file: str) -> None:
        sources = self._sources
        place = place_of_file(file)
        if place == "installed":
            entry = packages.top_entry(file)
            for path in [each.witness for each in packages.owners(entry)] or [file]:
                if path not in packages.described and ("file", path) not in self.found:
                    self.found["file", path] = file_digest(path) or ""
        elif place == "local" and sources and file in sources.texts:
            if file not in sources.described:
                self.found["file", file] = sha256(sources.read(file)).hexdigest()
        elif place == "local":
            self._observe("file", file)


class ImportWatcher(Watcher):
    """Watches top-level code. The modules that it imports are the fingerprint's concern."""

    def _note_new_modules(self) -> None:
        return

    def on_module_named(self, name: object, *_: object) -> None:
        return
