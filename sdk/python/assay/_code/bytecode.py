"""Reads a code object: the names that it uses, and a digest that ignores its layout."""

from __future__ import annotations

import dis
from bisect import bisect_left
from functools import lru_cache
from types import CodeType
from typing import Any

from .observations import text_digest

Chain = tuple[str, ...]  # a name and the attributes taken from it: ("np", "linalg", "norm")
Import = tuple[str, int, tuple[str, ...]]  # module, level, names
Step = tuple[str, Any]

_PADDING = {"NOP", "EXTENDED_ARG", "RESUME", "CACHE", "PUSH_NULL", "PRECALL", "NOT_TAKEN"}
_SAME_AS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_FAST_CHECK": "LOAD_FAST"}
_TAKING_KEYS = {
    "BINARY_SUBSCR",
    "STORE_SUBSCR",
    "COMPARE_OP",
    "CONTAINS_OP",
    "CALL_KW",
    "CALL_FUNCTION_KW",
    "IMPORT_NAME",
}
_REFLECTION = {"__subclasses__", "__globals__", "f_globals"}
_ADDING = ("append", "extend", "add", "update")
_WRITE_MODES = ("w", "a", "x", "wb", "ab", "xb", "wt", "at")
_WRITE_METHODS = ("write_text", "write_bytes", "touch")
_VARIABLE_READERS = (("environ",), ("environ", "get"), ("getenv",))


class Uses:
    """What a piece of code mentions."""

    def __init__(self) -> None:
        self.chains: dict[Chain, None] = {}
        self.tallies: set[str] = set()  # names that are only added to: calls.append(1), n += 1
        self.outputs: set[str] = set()  # names only opened for writing
        self.imports: list[Import] = []
        self.strings: set[str] = set()
        self.variables: set[str] = set()
        self.reflects = False  # finds code by other means than its name

    def note_call(self, chain: Chain, argument: str) -> None:
        if chain[-1:] in _VARIABLE_READERS or chain[-2:] in _VARIABLE_READERS:
            self.variables.add(argument)
        elif chain[-1] in ("import_module", "__import__") and not argument.startswith("."):
            self.imports.append((argument, 0, ()))


def _steps(code: CodeType) -> tuple[list[Step], list[int]]:
    steps: list[Step] = []
    offsets: list[int] = []
    for each in dis.get_instructions(code):
        name, value = each.opname, each.argval
        if name in _PADDING:
            continue
        if name == "KW_NAMES":
            value = code.co_consts[each.arg or 0]
        if name.count("_FAST") == 2:  # fused only when both are on one line
            first, second = name.split("_FAST")[:2]
            new = [(first + "_FAST", value[0]), (second[1:] + "_FAST", value[1])]
        elif each.opcode in dis.hasjrel or each.opcode in dis.hasjabs:
            new = [("JUMP " + name, value)]
        else:
            new = [(_SAME_AS.get(name, name), value)]
        steps += new
        offsets += [each.offset] * len(new)
    return steps, offsets


def _constant(value: object) -> str:
    if isinstance(value, CodeType):
        return code_digest(value)
    if isinstance(value, frozenset):
        return "{" + ",".join(sorted(map(_constant, value))) + "}"
    if isinstance(value, tuple):
        return "(" + ",".join(map(_constant, value)) + ")"
    return hex(value) if type(value) is int else repr(value)


def code_digest(code: CodeType) -> str:
    steps, offsets = _steps(code)
    generator_or_starred = 0x2AC
    count = code.co_argcount + code.co_kwonlyargcount
    parts: list[object] = [code.co_argcount, code.co_posonlyargcount, code.co_varnames[:count]]
    parts.append(code.co_flags & generator_or_starred)
    notes = [("STORE_NAME", name) for name in ("__doc__", "__firstlineno__", "__qualname__")]
    for index, (name, value) in enumerate(steps):
        if name.startswith("JUMP "):
            value = bisect_left(offsets, value)
        elif name == "LOAD_CONST" and steps[index + 1] in notes:
            value = None
        elif name == "LOAD_CONST" and isinstance(value, str) and ".<locals>." in value:
            value = value.partition(".<locals>.")[2]  # Python 3.10 spells out inner names
        parts.append((name, _constant(value)))
    for handler in getattr(dis.Bytecode(code), "exception_entries", ()):
        ends = (handler.start, handler.end, handler.target)
        parts.append([bisect_left(offsets, offset) for offset in ends])
    return text_digest(repr(parts))


def _is_tally(name: str, after: list[Step]) -> bool:
    """Tell whether the name just loaded is changed here without its content being used."""
    kinds = [kind for kind, _ in after]
    if kinds[0] == "LOAD_ATTR":
        return after[0][1] in _ADDING
    if kinds[0] not in ("LOAD_CONST", "LOAD_FAST"):
        return False
    if kinds[1] in ("STORE_SUBSCR", "DUP_TOP_TWO") or after[1:3] == [("COPY", 2)] * 2:
        return True
    stored = after[2] in (("STORE_GLOBAL", name), ("STORE_DEREF", name))
    return kinds[1] in ("BINARY_OP", "INPLACE_ADD") and stored


def _is_output(chain: Chain, following: Step) -> bool:
    opened = following[0] == "LOAD_CONST" and following[1] in _WRITE_MODES
    return (opened and chain[1:] in ((), ("open",))) or (
        len(chain) == 2 and chain[1] in _WRITE_METHODS
    )


def _may_be_read(following: Step) -> bool:
    """Tell from what follows a constant whether it could be a path that gets read."""
    return following[0] not in _TAKING_KEYS and not _is_output(("",), following)


def _strings(value: object) -> list[str]:
    if isinstance(value, tuple | frozenset):
        return [text for each in value for text in _strings(each)]
    return [value] if isinstance(value, str) else []


def uses_of(code: CodeType) -> Uses:
    """Return the globals, closure cells, imports and strings that code and inner code use."""
    return _uses_of(code, code.co_filename)


@lru_cache(maxsize=4096)
def _uses_of(code: CodeType, _file: str) -> Uses:
    uses = Uses()
    read: set[str] = set()
    opened: set[str] = set()
    pending = [(code, set(code.co_freevars))]
    for inner, cells in pending:
        uses.reflects |= not _REFLECTION.isdisjoint(inner.co_names)
        steps = _steps(inner)[0] + [("END", None)] * 4
        for index, (kind, value) in enumerate(steps):
            if kind in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS") or (
                kind.startswith("LOAD_") and kind.endswith("DEREF") and value in cells
            ):
                chain, end = (value,), index + 1
                while steps[end][0] == "LOAD_ATTR":
                    chain, end = (*chain, steps[end][1]), end + 1  # type: ignore[assignment]
                uses.chains[chain] = None
                tally = _is_tally(value, steps[index + 1 : index + 4])
                (uses.tallies if tally else read).add(value)
                (uses.outputs if _is_output(chain, steps[end]) else opened).add(value)
                if steps[end][0] == "LOAD_CONST" and isinstance(steps[end][1], str):
                    uses.note_call(chain, steps[end][1])
            elif kind == "IMPORT_NAME":
                uses.imports.append((value, steps[index - 2][1], steps[index - 1][1] or ()))
            elif isinstance(value, CodeType):
                pending.append((value, cells & set(value.co_freevars)))
            elif kind in ("LOAD_CONST", "RETURN_CONST") and _may_be_read(steps[index + 1]):
                uses.strings.update(_strings(value))
    uses.tallies -= read
    uses.outputs -= opened
    return uses
