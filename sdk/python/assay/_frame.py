"""The frames that the engine and the SDK exchange: a JSON header, then buffers."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from ._values.codec import Buffer

Frame = tuple[dict[str, Any], list[memoryview]]


def _padded(size: int) -> int:
    return (size + 7) & ~7


def write(stream: IO[bytes], header: dict[str, Any], buffers: Sequence[Buffer] = ()) -> None:
    text = json.dumps(header, allow_nan=False).encode()
    parts = [b.reshape(-1).view(np.uint8).data if isinstance(b, np.ndarray) else b for b in buffers]
    stream.write(struct.pack(f"<II{len(parts)}Q", len(text), len(parts), *map(len, parts)))
    for part in (text, *parts):
        stream.write(part)
        stream.write(bytes(-len(part) % 8))
    stream.flush()


def _head(data: bytes | memoryview, header_size: int, count: int) -> tuple[Any, tuple[int, ...]]:
    header = json.loads(bytes(data[8 * count : 8 * count + header_size]))
    return header, struct.unpack_from(f"<{count}Q", data)


def _cut(body: memoryview, sizes: Sequence[int]) -> list[memoryview]:
    buffers, start = [], 0
    for size in sizes:
        buffers.append(body[start : start + size])
        start += _padded(size)
    return buffers


def read(stream: IO[bytes]) -> Frame:
    """Read one frame. Its buffers are read-only. The end of the stream is an EOFError."""

    def take(size: int) -> bytes:
        if len(data := stream.read(size)) < size:
            raise EOFError
        return data

    header_size, count = struct.unpack("<II", take(8))
    header, sizes = _head(take(8 * count + _padded(header_size)), header_size, count)
    return header, _cut(memoryview(take(sum(map(_padded, sizes)))), sizes)


def scan(data: memoryview) -> Iterator[Frame]:
    """Find the frames in a mapped file, without touching their buffers."""
    while data:
        header_size, count = struct.unpack_from("<II", data)
        header, sizes = _head(data[8:], header_size, count)
        data = data[8 + 8 * count + _padded(header_size) :]
        yield header, _cut(data, sizes)
        data = data[sum(map(_padded, sizes)) :]
