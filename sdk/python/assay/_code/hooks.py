"""Reports reads to the running watchers: by audit events, and by wrapping what raises none."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from threading import get_ident
from types import FrameType
from typing import TYPE_CHECKING, Any

from .places import is_input, place_of_file

if TYPE_CHECKING:
    from .watcher import Watcher

# These read source files on behalf of imports, tracebacks and fingerprints.
_MACHINERY = (
    "importlib._bootstrap",
    "_frozen_importlib",
    "zipimport",
    "linecache",
    "tokenize",
    "importlib.metadata",
    __package__,
)
# These only pass a caller's question on.
_GO_BETWEENS = {
    "os",
    "_collections_abc",
    "collections.abc",
    "genericpath",
    "glob",
    "pathlib",
    "pathlib._local",
    "pathlib._abc",
}
_NATIVE_READERS = {
    "cv2": ("imread", "imreadmulti"),
    "pyarrow.parquet": ("read_table",),
    "soundfile": ("read",),
    "safetensors.numpy": ("load_file",),
    "safetensors.torch": ("load_file",),
}

running: list[Watcher] = []
_busy: set[int] = set()  # threads that are inside a watcher
_replaced: list[tuple[object, str, object]] = []


def add(watcher: Watcher) -> None:
    if not running:
        _install()
        _replace(os, "stat", _probing)
        _replace(os, "lstat", _probing)
        _replace(os, "access", _probing)
        _replace(type(os.environ), "__getitem__", _reading_variable)
        _replace(sys.modules["importlib._bootstrap"], "_gcd_import", _finding_module)
        _replace(sys.modules.get("pydoc"), "safeimport", _finding_module)
        if sys.version_info < (3, 11):  # its pathlib holds on to the original os.stat
            _replace(Path, "stat", _probing)
        for module, names in _NATIVE_READERS.items():
            for name in names if module in sys.modules else ():
                _replace(sys.modules[module], name, _reading_file)
    running.append(watcher)


def remove(watcher: Watcher) -> None:
    running.remove(watcher)
    while _replaced and not running:
        setattr(*_replaced.pop())


class unwatched:
    """Marks Assay's own work, whose reads are not the user's. A generator would cost more."""

    def __enter__(self) -> None:
        self._outermost = get_ident() not in _busy
        _busy.add(get_ident())

    def __exit__(self, *_: object) -> None:
        if self._outermost:
            _busy.discard(get_ident())


def _tell(method: str, *arguments: Any) -> None:
    if get_ident() not in _busy:
        with unwatched():
            for watcher in tuple(running):
                getattr(watcher, method)(*arguments)
                watcher.tell_parent()


def _replace(owner: object, name: str, wrap: Callable[[Any], Any]) -> None:
    if original := getattr(owner, name, None):
        _replaced.append((owner, name, original))
        setattr(owner, name, wrap(original))


def _asked_by_local_code(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    return frame is not None and place_of_file(frame.f_code.co_filename) == "local"


@cache
def _probing(original: Any) -> Any:
    @wraps(original)
    def probe(path: Any, *arguments: Any, **options: Any) -> Any:
        if running and options.get("dir_fd") is None and _asked_by_local_code(sys._getframe(1)):
            _tell("on_read", path)
        return original(path, *arguments, **options)

    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in abilities:
            abilities.add(probe)
    return probe


@cache
def _reading_variable(original: Any) -> Any:
    def read(environment: Any, name: Any) -> Any:
        if isinstance(name, str | bytes) and _asked_by_local_code(sys._getframe(1)):
            _tell("on_variable", os.fsdecode(name))
        return original(environment, name)

    return read


@cache
def _reading_file(original: Any) -> Any:
    @wraps(original)
    def read(*arguments: Any, **options: Any) -> Any:
        for path in arguments[:1] or options.values():
            _tell("on_read", path)
        return original(*arguments, **options)

    return read


@cache
def _finding_module(original: Any) -> Any:
    def find(*arguments: Any, **options: Any) -> Any:
        module = original(*arguments, **options)
        _tell("on_module_named", getattr(module, "__name__", ""))
        return module

    return find


def _unpickles_for_the_user(frame: FrameType | None) -> bool:
    """An opaque input's digest covers its classes, and a pool is only passed what was reached."""
    module = str(frame.f_globals.get("__name__")) if frame else ""
    return not module.startswith(("assay.", "multiprocessing.", "concurrent."))


@cache
def _install() -> None:
    methods = {
        "open": "on_open",
        "os.listdir": "on_list",
        "os.scandir": "on_list",
        "os.mkdir": "on_make_folder",
        "os.rename": "on_rename",
        "sqlite3.connect": "on_database",
        "ctypes.dlopen": "on_library",
        "subprocess.Popen": "on_program",
        "os.posix_spawn": "on_program",
        "os.system": "on_shell",
        "exec": "on_execute",
        "pickle.find_class": "on_module_named",
    }

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if running and event in methods and get_ident() not in _busy:
            if event == "open" and is_input(arguments[0]):
                return  # by far the commonest, and of no interest
            caller = sys._getframe().f_back
            module = str(caller.f_globals.get("__name__")) if caller else ""
            wrapped = module == __name__
            if event == "pickle.find_class" and not _unpickles_for_the_user(caller):
                return
            if wrapped or event == "exec" or not module.startswith(_MACHINERY):
                _tell(methods[event], *arguments)

    sys.addaudithook(audit)
