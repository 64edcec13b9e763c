"""Answers the engine's calls of a table's functions, during one request."""

from __future__ import annotations

import os
import sys
from typing import IO, Any

from .. import _code, _frame
from .._values.codec import Buffer
from .._worker.arguments import strings_in
from .._worker.failure import describe_failure
from .._worker.task import Task
from .definition import Declined, Definition, Function


class _Task(Task):
    """Keeps the first exception, so that a debugger can be opened on it afterwards."""

    error: BaseException | None = None

    def _fail(self, index: int, error: BaseException) -> None:
        if isinstance(error, Declined):
            self._failures.append({"index": index, "message": "declined"})
        else:
            self.error = self.error or error
            super()._fail(index, error)


class Worker:
    def __init__(self, definitions: dict[str, Definition], store: str) -> None:
        self._definitions = definitions
        self._watcher = _code.Watcher(None, [], [store])
        self._ran: set[Function] = set()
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
        function = self._definitions[request["function"]]
        assert isinstance(function, Function) and function.fingerprint
        self._function, self._fingerprint = function, function.fingerprint
        self._task = _Task(function.signature, request)
        self._params = {
            name: function.signature.params[name].value(v) for name, v in request["params"].items()
        }
        self._named = [*self._fingerprint.path_strings, *strings_in(request["params"])]
        function.reads.begin(self._fingerprint)
        self._ran.add(function)
        return {}, []

    def _call(
        self, request: dict[str, Any], buffers: list[memoryview]
    ) -> tuple[dict[str, Any], list[Buffer]]:
        watcher, task, reads = self._watcher, self._task, self._function.reads
        if self._capturing:
            arguments = self._kept = task.arguments(request, buffers)  # files last as long as these
            batched = {each.name for each in self._function.signature.inputs if each.batch}
            values = {
                name: each.stack(0, 1) if name in batched else each.items(0, 1)[0]
                for name, each in arguments.items()
            }
            self.captured = values | self._params
            return {
                "done": 1,
                "failures": [{"index": 0, "message": "not called"}],
            }, self._function.signature.output.write([])
        watcher.start()
        try:
            arguments = task.arguments(request, buffers)
            watcher.consider(task.strings(request["count"], arguments))
            by_inputs = set(watcher.found)
            watcher.consider(self._named)
            self._named = []
            reads.compare(watcher.found, self._fingerprint)
            answer, buffers_out = task.call(request["count"], arguments)
        finally:
            watcher.stop()
            opened = watcher.seen_reading()
            found = watcher.take()
        self.error = self.error or task.error
        return answer | {"observed": reads.end(found, opened, by_inputs)}, buffers_out

    def _fork(self, address: str) -> int:
        """Start a copy of this process, which has the functions just as they are here."""
        import socket

        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        if child := os.fork():
            return child
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(address)
                requests, answers = connection.makefile("rb"), connection.makefile("wb")
                while True:
                    self.serve(*_frame.read(requests), answers)
        finally:
            try:
                sys.stdout.flush()
            finally:
                os._exit(0)

    def end(self, *, abruptly: bool) -> None:
        """Accept what the calls did to the functions' own state, before other code runs."""
        for child in self._children:
            if abruptly:
                os.kill(child, 9)
            os.waitpid(child, 0)
        for function in self._ran:
            assert function.fingerprint
            if not function.fingerprint.still_holds():
                function.reads.keeps_state = True
                function.fingerprint.settle()
