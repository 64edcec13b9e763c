"""Decodes each column that Go sends, compares it with pyarrow's reading, and writes it back."""

import pickle
import sys
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import assay
from assay import _frame
from assay._values.from_annotation import codec_for
from assay._values.from_format import codec_from

# An array of any element type names it by its place here, from 1.
NUMBERS = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
NUMBERS += ["float16", "float32", "float64", "complex64", "complex128"]
PLAIN = {"string": str, "bytes": bytes, "file": Path, "opaque": Any, "image": assay.Image}


def annotation(tree):
    kind, element = tree["kind"], tree.get("elem")
    if kind == "record":
        return TypedDict("Fields", {field["name"]: annotation(field) for field in tree["fields"]})
    if kind == "list":
        return list[annotation(element)]
    if kind == "optional":
        return annotation(element) | None
    if kind == "array":
        array = NDArray[annotation(element)] if element else np.ndarray
        sizes = [None if size < 0 else size for size in tree.get("shape", ())]
        return Annotated[array, assay.Shape(*sizes)] if sizes else array
    return PLAIN.get(kind) or np.dtype(kind).type


def numbers(cell, kind):
    part = np.finfo(kind).dtype if kind.startswith("complex") else kind
    return np.array(cell, part).ravel().view(kind)


def from_arrow(tree, cell):
    """Read pyarrow's plain Python value as the manual describes the layout."""
    kind = tree["kind"]
    if kind == "record":
        return {field["name"]: from_arrow(field, cell[field["name"]]) for field in tree["fields"]}
    if kind in ("list", "optional"):
        values = [from_arrow(tree["elem"], each) for each in cell]
        return values if kind == "list" else next(iter(values), None)
    if kind in NUMBERS:
        return numbers(cell, kind).item()
    if kind == "file":
        return cell["suffix"], cell["data"]
    if kind in ("array", "image"):
        if "elem" not in tree:
            return np.frombuffer(cell["data"], NUMBERS[cell["kind"] - 1]).reshape(cell["shape"])
        shape, data = cell.values() if isinstance(cell, dict) else (tree["shape"], cell)
        return numbers(data, tree["elem"]["kind"]).reshape(shape)
    return pickle.loads(cell) if kind == "opaque" else cell


def exactly(value):
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.tobytes()
    if isinstance(value, Path):
        return repr(("".join(value.suffixes), value.read_bytes()))
    if isinstance(value, list | dict):
        return [exactly(each) for each in (value.values() if isinstance(value, dict) else value)]
    return repr(value.item() if isinstance(value, np.generic) else value)


def answer(request, buffers):
    tree, rows, split = request["tree"], request["rows"], request["split"]
    column = pa.ipc.open_stream(buffers.pop()).read_all()["value"]
    column.validate(full=True)
    expected = [from_arrow(tree, cell) for cell in column.to_pylist()]
    for source, codec in ("format", codec_from(tree)), ("annotation", codec_for(annotation(tree))):
        rest = iter(buffers)
        page = codec.page(rest)
        assert next(rest, None) is None
        values = page.items(0, split) + page.items(split, rows)
        assert exactly(values) == exactly(expected), (request["text"], values, expected)
        yield f"by {source}", codec, codec.write([codec.freeze(value) for value in values])
        if rows:
            batch = codec.freeze_batch(page.stack(0, rows))
            write = codec.write_stacked if isinstance(batch, np.ndarray) else codec.write
            yield f"by {source}, as a batch", codec, write(batch)


while sys.stdin.buffer.peek(1):
    answers = list(answer(*_frame.read(sys.stdin.buffer)))
    for left, (way, codec, buffers) in enumerate(answers, 1 - len(answers)):
        header = {"way": way, "format": codec.format, "more": left < 0}
        _frame.write(sys.stdout.buffer, header, buffers)
