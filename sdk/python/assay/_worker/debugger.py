"""Runs a function under pdb."""

from __future__ import annotations

import inspect
import os
import pdb  # noqa: T100
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .failure import users_traceback


class _Debugger(pdb.Pdb):
    """Passes over decorators, and stops at the first line of some code."""

    def __init__(self, awaited: CodeType | None) -> None:
        super().__init__(skip=["assay", "assay.*"], readrc=False)
        self._awaited = awaited
        self.failed = False

    def user_line(self, frame: FrameType) -> None:
        if self._awaited in (None, frame.f_code):
            self._awaited = None
            super().user_line(frame)

    def user_call(self, frame: FrameType, argument_list: Any) -> None:
        if not self._awaited:
            super().user_call(frame, argument_list)

    def user_return(self, frame: FrameType, return_value: Any) -> None:
        if not self._awaited:
            super().user_return(frame, return_value)

    def user_exception(self, frame: FrameType, exc_info: Any) -> None:
        if not self._awaited:
            super().user_exception(frame, exc_info)

    def set_quit(self) -> None:
        if not self.failed:  # the usual BdbQuit could be caught by the function
            os._exit(0)
        super().set_quit()


def debugged(function: Callable[..., Any], yields: bool) -> Callable[..., Any]:
    inner = inspect.unwrap(getattr(function, "func", function))

    def whole(*arguments: Any, **params: Any) -> Any:
        result = function(*arguments, **params)
        return list(result) if yields else result

    def call(*arguments: Any, **params: Any) -> Any:
        debugger = _Debugger(getattr(inner, "__code__", None))
        try:
            return debugger.runcall(whole, *arguments, **params)
        except Exception as error:
            sys.stdout.write(users_traceback(error))
            debugger.failed = True
            debugger.reset()
            debugger.interaction(None, error.__traceback__)
            raise

    return call
