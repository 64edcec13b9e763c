"""The conversation with the engine of one workspace."""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from .. import _frame
from .._values.codec import Buffer
from .command import find_command
from .definition import Definition
from .errors import Error, Invalid
from .progress import Progress
from .worker import Worker

_PIPE_BYTES = 1 << 20


class Reply(NamedTuple):
    head: dict[str, Any]
    buffers: list[memoryview]
    captured: dict[str, Any]


class _Engine:
    """The child process, and what it has been told. It keeps nothing that the store lacks."""

    def __init__(self, folder: str, home: str | None) -> None:
        environment = {"ASSAY_PYTHON": sys.executable, **os.environ, "ASSAY_HOME": home or ""}
        self.process = subprocess.Popen(
            [find_command(), "session"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=environment,
            start_new_session=True,  # Ctrl-C is for this process, which then ends the engine in good order
            pipesize=_PIPE_BYTES if sys.platform == "linux" else -1,
        )
        assert self.process.stdin and self.process.stdout
        self.requests: IO[bytes] = self.process.stdin
        self.replies: IO[bytes] = self.process.stdout
        self.owner = os.getpid()
        self.folder = ""
        self.environ: dict[Any, Any] = {}
        self.tables: dict[str, str] = {}
        self.definitions: dict[str, Definition] = {}

    def end(self) -> None:
        if self.owner == os.getpid():
            self.process.terminate()
            for pipe in (self.replies, self.requests):
                with contextlib.suppress(OSError):
                    pipe.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)


class Session:
    def __init__(self, folder: str) -> None:
        self.tables: dict[str, str] = {}  # with the file of each that is a database
        self.definitions: dict[str, Definition] = {}
        self.store = ""
        self._folder = folder
        self._engine: _Engine | None = None
        self._uses: dict[Any, list[Definition]] = {}
        self._lock = threading.RLock()
        self._busy = False
        self.store = self.ask({"op": "hello"}).head["result"]
        self._catalogue = self._identity()

    def _identity(self) -> int | None:
        with contextlib.suppress(OSError):
            return os.stat(os.path.join(self.store, "catalogue.db")).st_ino
        return None

    def is_current(self) -> bool:
        return self._identity() == self._catalogue

    def define(self, definition: Definition) -> None:
        self.definitions[definition.key] = definition
        self._uses.clear()

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.end()

    def ask(
        self, request: dict[str, Any], buffers: Sequence[Buffer] = (), *, topic: Any = None
    ) -> Reply:
        """Make a request. One with a topic evaluates, so the code that it uses is looked at first."""
        with self._lock:
            if self._busy:
                raise Invalid(
                    "a table's function cannot use a table\nhint: take that value as an input"
                )
            self._busy = True
            try:
                while True:
                    checked = (
                        () if topic is None else self._uses.get(topic) or self.definitions.values()
                    )
                    reply = self._converse(request | self._news(list(checked)), buffers)
                    if not (blocks := reply.head.get("uses")):
                        return reply
                    self._uses[topic] = [
                        each for each in self.definitions.values() if each.block in blocks
                    ]
                    if set(self._uses[topic]) <= set(checked):
                        return reply
            finally:
                self._busy = False

    def _news(self, checked: list[Definition]) -> dict[str, Any]:
        """Say what has changed here since the engine last heard."""
        engine = self._engine
        if engine is None or engine.owner != os.getpid():
            engine = self._engine = _Engine(
                self._folder, self.store or os.environ.get("ASSAY_HOME")
            )
        news: dict[str, Any] = {}
        for definition in checked:
            if definition.refresh():
                engine.definitions.pop(definition.key, None)
        if engine.definitions != self.definitions:
            unheard = [
                d for key, d in self.definitions.items() if engine.definitions.get(key) is not d
            ]
            for definition in set(unheard) - set(checked):
                definition.refresh()
            news["define"], engine.definitions = (
                [each.told for each in unheard],
                dict(self.definitions),
            )
        if engine.tables != self.tables:
            news["open"] = engine.tables = dict(self.tables)
        if engine.folder != (folder := os.getcwd()):
            news["folder"] = engine.folder = folder
        # Its own dictionary compares in a microsecond, where the mapping would decode each entry.
        if engine.environ != (environ := os.environ._data):  # type: ignore[attr-defined]
            news["environ"], engine.environ = (
                {"ASSAY_PYTHON": sys.executable, **os.environ},
                dict(environ),
            )
        return news

    def _converse(self, request: dict[str, Any], buffers: Sequence[Buffer]) -> Reply:
        engine, worker, progress = self._engine, None, None
        assert engine
        ended = False
        try:
            _frame.write(engine.requests, request, buffers)
            while (message := _frame.read(engine.replies))[0]["op"] != "reply":
                if message[0]["op"] == "event":
                    progress = progress or Progress()
                    progress.show(message[0]["event"])
                else:
                    worker = worker or Worker(self.definitions, self.store)
                    worker.serve(*message, engine.requests)
            ended = True
        except (EOFError, BrokenPipeError):
            raise Error(
                "the engine ended unexpectedly; finished values are kept, so ask again"
            ) from None
        finally:
            if not ended:  # in mid-sentence, perhaps by Ctrl-C
                self.close()
            if worker:
                worker.end(abruptly=not ended)
            if progress:
                progress.end()
        if fault := message[0].get("error"):
            kind = Invalid if fault["code"] == "invalid" else Error
            raise kind(fault["message"]) from (worker.error if worker else None)
        return Reply(*message, worker.captured if worker else {})


_sessions: dict[tuple[str | None, str], Session] = {}


def session_for(folder: str | os.PathLike[str] = ".") -> Session:
    """Return the session of the workspace at or above a folder. Each store has one."""
    key = os.environ.get("ASSAY_HOME"), os.path.abspath(folder)
    if key not in _sessions or not _sessions[key].is_current():
        fresh = Session(key[1])
        known = (
            each for each in _sessions.values() if each.store == fresh.store and each.is_current()
        )
        _sessions[key] = next(known, fresh)
        if _sessions[key] is not fresh:
            fresh.close()
    return _sessions[key]


@atexit.register
def _close_all() -> None:
    for session in _sessions.values():
        session.close()
