"""Guesses which files native code may read, from the strings that it could be given."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from .observations import entries, is_folder, status

_MOST_FILES_IN_FOLDER = 10_000
_MOST_ABSENT = 256
_MOST_JOINS = 10_000
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/home", "/usr", "/var")
_FILE_NAME = r"[\w/.~-]*\w\.[A-Za-z][A-Za-z0-9]{0,10}"


def could_be_path(text: str) -> bool:
    return 0 < len(text) < 1024 and "\n" not in text and "\0" not in text


def joined(strings: set[str]) -> list[str]:
    """Add what os.path.join, Path and f-strings can build from the strings."""
    found = set(strings)
    if len(strings) <= _MOST_JOINS:
        names = sorted(name for text in strings if (name := text.strip("/")) and name != ".")
        folders = sorted(text for text in strings if text.strip("/") and is_folder(text))
        for folder in folders:  # grows while it is walked
            if len(folders) * len(names) > 10 * _MOST_JOINS:
                break
            for name in names:
                path = os.path.normpath(os.path.join(folder, name))
                if path not in found and status(path) is not None:
                    found.add(path)
                    if is_folder(path):
                        folders.append(path)
    return sorted(found)


def named_paths(
    strings: Iterable[str], root: str, ignores: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Yield the kind and absolute path of what the strings name. Each folder is listed once."""
    here = os.getcwd()
    file_name = re.compile(_FILE_NAME)
    absent = 0

    @cache
    def listing(folder: str) -> frozenset[str]:
        parent, slash, name = folder[:-1].rpartition("/")
        if name not in ("", ".", "..") and name not in listing(parent + slash):
            return frozenset()
        return frozenset(entries(folder or here))

    for text in dict.fromkeys(strings):
        if not could_be_path(text) or text.count("/") > 64:
            continue
        folder, slash, name = text.rstrip("/").rpartition("/")
        if name in listing(folder + slash):
            path = os.path.abspath(text)
            if not is_folder(path):
                yield "file", path
            elif not any((own + "/").startswith(path + "/") for own in (root, here)):
                yield from _inside(path, ignores)
        elif absent < _MOST_ABSENT and "." in name and file_name.fullmatch(name):
            absent += 1
            yield "file", os.path.abspath(text)


def _inside(top: str, ignores: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    left = _MOST_FILES_IN_FOLDER
    for folder, folders, files in os.walk(top):
        if left <= 0 or ignores(folder) or folder in _SHARED_FOLDERS:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        yield "folder", folder
        for name in sorted(files)[:left]:
            if not name.endswith((".py", ".ipynb")):  # code is covered by reach
                yield "file", os.path.join(folder, name)
        left -= len(files) + 1
