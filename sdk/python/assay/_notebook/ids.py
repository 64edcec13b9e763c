"""Ids as the engine takes them: text, each on a line."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .errors import Invalid

Id: TypeAlias = str | int | np.integer[Any]
Ids: TypeAlias = Id | Iterable[Id] | Iterable[tuple[Id, Id]]


class Asked(NamedTuple):
    """The ids of a request."""

    given: list[Any]
    text: bytes
    single: bool  # one bare id, not a list
    pairs: bool
    integers: bool


def asked(ids: Ids) -> Asked:
    single = isinstance(ids, str | int | np.integer)
    many: Any = [ids] if single else ids
    if not hasattr(many, "__iter__"):
        raise Invalid(f"a {type(ids).__name__} cannot be an id\nhint: use strings or whole numbers")
    given: list[Any] = many.tolist() if hasattr(many, "tolist") else list(many)
    flat = given
    if pairs := bool(given) and isinstance(given[0], tuple | list):
        if any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in given):
            raise Invalid("each pair must have two ids")
        given, flat = [tuple(pair) for pair in given], [each for pair in given for each in pair]
    kinds = set(map(type, flat))
    for kind in kinds - {str, int}:
        if kind is bool or not issubclass(kind, str | int | np.integer):
            raise Invalid(f"a {kind.__name__} cannot be an id\nhint: use strings or whole numbers")
    text = "\n".join(flat if kinds == {str} else map(str, flat))
    if flat and (not text or text.count("\n") != len(flat) - 1):
        raise Invalid("an id must be one line of text, and not empty")
    return Asked(
        given, text.encode(), single, pairs, not any(issubclass(kind, str) for kind in kinds)
    )


def listed(text: memoryview, *, integers: bool = False) -> list[Any]:
    lines = str(text, "utf-8").split("\n") if text else []
    return list(map(int, lines)) if integers else lines


def item_ids(ids: Id | Iterable[Id]) -> Asked:
    if (items := asked(ids)).pairs:
        raise Invalid("these must be single ids, not pairs")
    return items
