"""Values that are files. Each arrives under a neutral name, since its own is not in the key."""

from __future__ import annotations

import os
import re
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from .._code.hooks import unwatched
from .._code.places import LENT_PREFIX
from .binary import Bytes, String
from .codec import Buffer, Codec, Page, read_offsets, spans

_SUFFIX = r"(\.\w{1,5}\.(gz|bz2|xz|zst)|\.\w{1,23})\Z"


class File(Codec):
    format = "file"
    costly = True

    def page(self, buffers: Iterator[memoryview]) -> Page:
        return FilePage(buffers)

    def freeze(self, value: Any) -> tuple[bytes, bytes]:
        if not isinstance(value, os.PathLike):
            raise self.misfit(value, "write the file to a temporary folder and return its Path")
        path = Path(value)
        suffix = re.search(_SUFFIX, path.name.lower(), re.ASCII)
        return suffix[0].encode() if suffix else b"", path.read_bytes()

    def size(self, frozen: tuple[bytes, bytes]) -> int:
        return len(frozen[1])

    def write(self, frozen: Sequence[tuple[bytes, bytes]]) -> list[Buffer]:
        suffixes, contents = [each[0] for each in frozen], [each[1] for each in frozen]
        return Bytes().write(suffixes) + Bytes().write(contents)


class FilePage(Page):
    """Writes each file when it is asked for. It lasts as long as the page, unless it is lent."""

    def __init__(self, buffers: Iterator[memoryview]) -> None:
        self._suffixes = String().page(buffers)
        self._offsets, self._data = read_offsets(buffers), next(buffers)
        self._root = _TemporaryFolder("assay-")
        self._modified: dict[str, int] = {}  # when, for each lasting file
        self.lender: Lender | None = None

    def files(self) -> list[FilePage]:
        return [self]

    def items(self, start: int, stop: int) -> list[Any]:
        suffixes, contents = self._suffixes.items(start, stop), spans(self._offsets, start, stop)
        paths = []
        for position, suffix, (first, end) in zip(count(start), suffixes, contents):
            name, content = "input" + suffix, self._data[first:end]
            lender = self.lender
            path = lender.lend(name, content) if lender else self._keep(position, name, content)
            paths.append(Path(path))
        return paths

    def restore(self) -> None:
        """Write again whichever of the page's files code has changed."""
        self.items(0, len(self._offsets) - 1)

    def _keep(self, position: int, name: str, content: memoryview) -> str:
        # A data loader's child processes each write their own.
        folder = f"{self._root.name}/{os.getpid()}-{position}"
        path = f"{folder}/{name}"
        if path in self._modified:
            with suppress(OSError):
                if os.lstat(path).st_mtime_ns == self._modified[path]:
                    return path
                os.unlink(path)
        with suppress(FileExistsError):
            os.mkdir(folder)
        _create(path, content)
        past = time.time_ns() - 60 * 10**9  # so that a change shows, however coarse the clock
        os.utime(path, ns=(past, past))
        self._modified[path] = os.lstat(path).st_mtime_ns
        return path


class Lender:
    """Holds the files of one call of a function, each alone in a folder.

    Folders are used again, since making and removing one costs more than all the rest. Each use has
    a new name and a new file, so that no kept path or descriptor leads to a later item's bytes.
    """

    def __init__(self) -> None:
        self._root = _TemporaryFolder(LENT_PREFIX)
        self._numbers = count()
        self._lent: list[tuple[str, str]] = []
        self._empty: list[str] = []

    def lend(self, name: str, content: memoryview) -> str:
        folder = f"{self._root.name}/{next(self._numbers)}"
        path = f"{folder}/{name}"
        with unwatched():
            if self._empty:
                os.rename(self._empty.pop(), folder)
            else:
                os.mkdir(folder)
            self._lent.append((folder, path))
            _create(path, content)
        return path

    def recall(self) -> None:
        """Remove what was lent, and whatever code has put beside it."""
        with unwatched():
            while self._lent:
                folder, path = self._lent.pop()
                if _clear(folder, path):
                    self._empty.append(folder)
                else:
                    _remove(folder, os.getpid())

    def close(self) -> None:
        self._root.remove()


def _clear(folder: str, path: str) -> bool:
    try:
        os.unlink(path)
        return not os.listdir(folder)
    except OSError:
        return False


class _TemporaryFolder:
    """Goes with this object, but only in the process that made it, and not in a fork."""

    def __init__(self, prefix: str) -> None:
        from tempfile import mkdtemp

        self.name = mkdtemp(prefix=prefix)
        self.remove = weakref.finalize(self, _remove, self.name, os.getpid())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        from shutil import rmtree

        rmtree(folder, ignore_errors=True)


def _create(path: str, content: memoryview) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    finally:
        os.close(descriptor)
