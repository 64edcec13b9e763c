"""Values that are a run of bytes: strings, bytes, pickles and files."""

from __future__ import annotations

import os
import pickle
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .codec import Buffer, Codec, Misfit, Page, offsets_of, read_offsets, spans

_SUFFIX = r"(\.\w{1,5}\.(gz|bz2|xz|zst)|\.\w{1,23})\Z"


class Bytes(Codec):
    format = "bytes"

    def page(self, buffers: Iterator[memoryview]) -> Page:
        return _Runs(self, buffers)

    def thaw(self, data: memoryview) -> Any:
        return bytes(data)

    def freeze(self, value: Any) -> bytes:
        if not isinstance(value, bytes | bytearray | memoryview):
            raise self.misfit(value)
        return bytes(value)

    def size(self, frozen: bytes) -> int:
        return len(frozen)

    def write(self, frozen: Sequence[bytes]) -> list[Buffer]:
        return [offsets_of(map(len, frozen)), b"".join(frozen)]


class _Runs(Page):
    def __init__(self, codec: Bytes, buffers: Iterator[memoryview]) -> None:
        self._thaw = codec.thaw
        self.offsets, self.data = read_offsets(buffers), next(buffers)

    def items(self, start: int, stop: int) -> list[Any]:
        return [self._thaw(self.data[a:b]) for a, b in spans(self.offsets, start, stop)]


class String(Bytes):
    format = "string"

    def thaw(self, data: memoryview) -> str:
        return str(data, "utf-8")

    def freeze(self, value: Any) -> bytes:
        if not isinstance(value, str):
            raise self.misfit(value)
        try:
            return value.encode()
        except UnicodeEncodeError:
            raise self.misfit(value, "it is not valid Unicode, so return bytes") from None


class Opaque(Bytes):
    costly = True

    def __init__(self, cls: type | None = None) -> None:
        self._class = cls
        bases = [each.__qualname__ for each in cls.__mro__[:-1]] if cls else []
        self.format = f'opaque<"{"|".join(bases)}">' if bases else "opaque"

    def thaw(self, data: memoryview) -> Any:
        return pickle.loads(data)

    def freeze(self, value: Any) -> bytes:
        if self._class and not isinstance(value, self._class):
            raise Misfit(f"got {type(value).__name__} where {self._class.__name__} is declared")
        try:
            return pickle.dumps(value, 5)
        except Exception as error:
            raise Misfit(f"a {type(value).__name__} cannot be stored: {error}") from error


class File(Codec):
    """A file's content. It arrives under a neutral name, since its own is not in the key."""

    format = "file"
    costly = True

    def page(self, buffers: Iterator[memoryview]) -> Page:
        return _Files(buffers)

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


class _Files(Page):
    """Writes each file when it is first asked for. They last as long as the page."""

    def __init__(self, buffers: Iterator[memoryview]) -> None:
        from tempfile import TemporaryDirectory

        self._suffixes = _Runs(String(), buffers)
        self._contents = _Runs(Bytes(), buffers)
        self._folder = TemporaryDirectory(prefix="assay-", ignore_cleanup_errors=True)

    def items(self, start: int, stop: int) -> list[Any]:
        paths = []
        contents = spans(self._contents.offsets, start, stop)
        for position, (first, end) in enumerate(contents, start):
            name = "input" + self._suffixes.items(position, position + 1)[0]
            # A data loader's child processes each write their own.
            path = Path(self._folder.name, f"{os.getpid()}-{position}", name)
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._contents.data[first:end])
            paths.append(path)
        return paths
