"""A function's description as labelled lines, and whether it is still true."""

from __future__ import annotations

from functools import cached_property

from . import hooks, packages
from .bindings import Key, Remembered
from .path_strings import joined
from .reach import Walk
from .sources import Sources
from .values import size_of

Line = tuple[str, str]


class Fingerprint:
    """`lines` covers all that the function reaches; `environment_lines` only its packages."""

    def __init__(self, walk: Walk) -> None:
        environment, editable = packages.describe(walk.modules.top_entries)
        covered: set[str] = set()
        while set(editable) - covered:
            covered.update(editable)
            for name in editable:
                walk.modules.unexecuted(name)
            walk.finish()
            environment, editable = packages.describe(walk.modules.top_entries)
        self.lines: list[Line] = sorted((walk.lines | environment).items())
        self.environment_lines: list[Line] = sorted(environment.items())
        self._strings = walk.strings
        self._bindings = walk.bindings
        for binding in walk.bindings:
            binding.users = walk.users[binding.place]
        self._identities = walk.identities
        self._sizes = walk.sizes
        self._caches = [each for each in walk.wrappers if type(each).__module__ == "functools"]

    @cached_property
    def path_strings(self) -> list[str]:
        """The reached strings that could name a file, alone or joined, for `Watcher.consider`."""
        return joined(self._strings)

    def still_holds(self) -> bool:
        """Tell whether nothing reached has been redefined or changed in place."""
        for read, value in self._identities:
            if read() is not value:
                return False
        for names, size in self._sizes:
            if size_of(names) != size:
                return False
        return all(binding.holds() for binding in self._bindings)

    def before_calls(self) -> None:
        for binding in self._bindings:
            binding.before_calls()

    def misread(self) -> bool:
        """After a call: tell whether it ran on a global that another function had changed."""
        return any([binding.misread() for binding in self._bindings])  # noqa: C419

    def settle(self, reads: dict[Key, Remembered] | None = None) -> None:
        """Accept what the calls just made did to their own state, such as filling a memo.

        Call it after the function has run and before the user's other code does.
        Later changes are then the user's, and make `still_holds` false.
        """
        for binding in self._bindings:
            binding.settle(reads or {})

    def remembered(self) -> dict[Key, Remembered]:
        """Return the reads that `settle` was given for the state that this function reaches."""
        return {key: read for each in self._bindings for key, read in each.remembered().items()}

    def cache_fills(self) -> list[int]:
        """Count what each reached lru_cache has taken in."""
        return [each.cache_info().misses for each in self._caches]

    def clear_caches(self) -> None:
        """Empty the reached lru_caches, which may hold the work of older code or files."""
        for cache in self._caches:
            cache.cache_clear()


def fingerprint(function: object, sources: Sources | None = None) -> Fingerprint:
    """Describe a function loaded through sources or, without them, one in a live session."""
    with hooks.unwatched():
        described = Fingerprint(Walk(function, sources))
    if sources is None:
        described.clear_caches()
    return described
