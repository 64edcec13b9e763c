"""Keeps the temporary files behind paths that the caller has been given."""

from __future__ import annotations

from typing import Any

_owners: list[object] = []


def has_files(tree: dict[str, Any]) -> bool:
    """Tell whether a format holds files, which are decoded into a temporary folder."""
    parts = [*tree.get("fields", ()), *([tree["elem"]] if "elem" in tree else ())]
    return tree["kind"] == "file" or any(map(has_files, parts))


def keep_files(owner: object) -> None:
    """Hold what owns such a folder until the process ends, since a bare Path does not."""
    _owners.append(owner)
