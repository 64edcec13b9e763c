"""Values that are files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from .binary import Bytes, String
from .codec import Buffer, Codec, Page, read_offsets, spans
from .copies import Keeper, Lender

if TYPE_CHECKING:
    from .._many import Pages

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
    """Writes each file when it is asked for, alone in a folder."""

    def __init__(self, buffers: Iterator[memoryview]) -> None:
        self._suffixes = String().page(buffers)
        self._offsets, self._data = read_offsets(buffers), next(buffers)
        self.holder: Keeper | Lender | None = None  # without one, files last as long as the page

    def files(self) -> list[FilePage]:
        return [self]

    def contents(self, start: int, stop: int) -> Iterator[tuple[str, memoryview]]:
        """Give each file's suffix and bytes."""
        contents = (self._data[first:end] for first, end in spans(self._offsets, start, stop))
        return zip(self._suffixes.items(start, stop), contents, strict=True)

    def items(self, start: int, stop: int) -> list[Any]:
        holder = self.holder = self.holder or Keeper("assay-")
        return [
            Path(holder.place(str(position), "input" + suffix, content))
            for position, (suffix, content) in enumerate(self.contents(start, stop), start)
        ]

    def restore(self) -> None:
        """Write again whichever of the page's files code has changed."""
        self.items(0, len(self._offsets) - 1)


class Members(Page):
    """The files of one `Many`. They share a folder, since one each would cost more than they do."""

    def __init__(self, pages: Pages, first: int, end: int, keeper: Keeper) -> None:
        self._pages, self._first, self._keeper = pages, first, keeper
        self._folder = f"{first}-{end}"

    def items(self, start: int, stop: int) -> list[Any]:
        parts = self._pages.parts(self._first + start, self._first + stop)
        files = (each for page, *span in parts for each in cast(FilePage, page).contents(*span))
        return [
            Path(self._keeper.place(self._folder, f"{number:09}{suffix}", content))
            for number, (suffix, content) in enumerate(files, start + 1)
        ]
