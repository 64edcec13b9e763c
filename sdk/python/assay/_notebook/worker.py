"""Answers the engine's calls of a table's functions, during one request."""

from __future__ import annotations

import os
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any

from .. import _code, _frame
from .._values.codec import Buffer
from .._worker.arguments import Argument, strings_in
from .._worker.failure import describe_failure
from .._worker.task import Task
from .definition import Declined, Definition, Function
from .files import has_files, keep_files
from .reads import Reads


class Outdated(BaseException):
    """The engine wants a function whose code has not been looked at for this request."""


class _Task(Task):
    """Keeps the first exception and its files, so that a debugger can be opened on it later."""

    error: BaseException | None = None

    def _fail(self, index: int, error: BaseException) -> None:
        if isinstance(error, Declined):
            self._failures.append({"index": index, "message": "declined"})
        else:
            if not self.error and self._lender:  # the traceback keeps this task alive
                self._lender.spare()
            self.error = self.error or error
            super()._fail(index, error)


class Worker:
    def __init__(
        self, definitions: dict[str, Definition], checked: list[Definition], store: str
    ) -> None:
        self._definitions, self._checked = definitions, checked
        self._watcher = _code.Watcher(None, [], [store])
        self._unsettled: Reads | None = None
        self._children: list[int] = []
        self._capturing = False
        self.captured: dict[str, Any] = {}
        self.error: BaseException | None = None

    def serve(self, request: dict[str, Any], buffers: list[memoryview], answers: IO[bytes]) -> None:
        if request["op"] == "fork":
            self._children += [self._fork(request["socket"]) for _ in range(request["count"])]
        elif request["op"] == "capture":
            self._capturing = True
        else:
            try:
                answer, values = (
                    self._call(request, buffers) if request["op"] == "call" else self._open(request)
                )
            except Exception as error:
                answer, values = {"error": describe_failure(error)}, []
            _frame.write(answers, answer, values)

    def _open(self, request: dict[str, Any]) -> tuple[dict[str, Any], list[Buffer]]:
        self._settle()
        function = self._definitions[request["function"]]
        assert isinstance(function, Function) and function.fingerprint
        if function not in self._checked and not function.fingerprint.still_holds():
            raise Outdated
        self._function = function
        self._task, self._wired = _Task(function.signature, request), request["inputs"]
        self._params = {
            name: function.signature.params[name].value(v) for name, v in request["params"].items()
        }
        self._named = [*function.fingerprint.path_strings, *strings_in(request["params"])]
        function.reads.begin()
        function.fingerprint.before_calls()
        self._fingerprint = function.fingerprint
        self._unsettled = function.reads
        return {}, []

    def _call(
        self, request: dict[str, Any], buffers: list[memoryview]
    ) -> tuple[dict[str, Any], list[Buffer]]:
        watcher, task, reads = self._watcher, self._task, self._function.reads
        if self._capturing:
            return self._capture(task.arguments(request, buffers))
        watcher.start()
        try:
            arguments = task.arguments(request, buffers)
            watcher.consider(task.strings(request["count"], arguments))
            by_inputs = set(watcher.found)
            watcher.consider(self._named)
            self._named = []
            reads.compare(watcher.found)
            answer, buffers_out = task.call(request["count"], arguments)
        finally:
            watcher.stop()
            opened = watcher.seen_reading()
            found = watcher.take()
        if self._fingerprint.misread():
            self._unsettled = None
            raise Outdated
        self.error = self.error or task.error
        return answer | {"observed": reads.end(found, opened, by_inputs)}, buffers_out

    def _capture(self, arguments: dict[str, Argument]) -> tuple[dict[str, Any], list[Buffer]]:
        """Keep one call's arguments instead of making it."""
        signature = self._function.signature
        batched = {each.name for each in signature.inputs if each.batch}
        for name, each in arguments.items():
            self.captured[name] = each.stack(0, 1) if name in batched else each.items(0, 1)[0]
        if signature.checkpoint or any(map(has_files, self._wired)):
            keep_files(arguments)
        for name, value in self._params.items():  # a file's link ends with the request
            self.captured[name] = value.resolve() if isinstance(value, Path) else value
        failures = [{"index": 0, "message": "not called"}]
        return {"done": 1, "failures": failures}, signature.output.write([])

    def _fork(self, address: str) -> int:
        """Start a copy of this process, which has the functions just as they are here."""
        import socket

        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        parent = os.getpid()
        if child := os.fork():
            return child
        try:
            threading.Thread(target=_end_with, args=[parent], daemon=True).start()
            if legacy := sys.modules.get("numpy.random"):  # or else all copies would draw alike
                legacy.seed()
            _use_one_thread()
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(address)
                requests, answers = connection.makefile("rb"), connection.makefile("wb")
                while True:
                    self.serve(*_frame.read(requests), answers)
        finally:
            try:
                sys.stdout.flush()
                if hasattr(self, "_task"):
                    self._task.close()
            finally:
                os._exit(0)

    def end(self, *, abruptly: bool) -> None:
        """End the request, with any copies of this process."""
        for child in self._children:
            if abruptly:
                os.kill(child, 9)
            os.waitpid(child, 0)
        self._settle()

    def _settle(self) -> None:
        if self._unsettled:
            self._unsettled.settle()
            self._unsettled = None


def _use_one_thread() -> None:
    """OpenMP's threads do not survive a fork, and a copy that waited for them would hang."""
    if pools := sys.modules.get("threadpoolctl"):  # scikit-learn imports it
        pools.threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)
