"""Remembers what each reached name held, to tell quickly whether it still does."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from .values import Digest

Read = Callable[[], object]
Key = tuple[str, str]  # an observation's kind and name


class Remembered(NamedTuple):
    """Something that a call read while it changed a binding, and so may have left in it."""

    digest: str
    lasting: bool  # not named by one item's input


class _Drift:
    """The calls' own change to one binding, shared by all the functions that reach it."""

    def __init__(self, owner: object) -> None:
        self.owner = owner  # held so that its id is not used again
        self.before: list[Digest] = []
        self.after: Digest | None = None
        self.memo: _Memo | None = None
        self.writers: set[object] = set()  # the code that may have made the change


class _Memo(NamedTuple):
    value: object
    empty: Digest  # as it was before any call filled it
    reads: dict[Key, Remembered]


_drifts: WeakValueDictionary[tuple[int, str], _Drift] = WeakValueDictionary()
_memos: set[_Drift] = set()  # these outlast the functions that filled them


class Binding:
    """A global, closure cell or attribute, with its value when it was described."""

    def __init__(self, owner: object, name: str, read: Read, root: str | None) -> None:
        self.read = read
        self.value = read()
        self.digest = Digest(self.value, root)
        self._root = root
        self._drift = _drifts.setdefault((id(owner), name), _Drift(owner))
        self.place = id(owner), name
        self.users: set[object] = set()  # the reached code that names it
        self._writes: bool | None = (
            None  # whether the function's own calls change it; None before any
        )
        self._before: Digest | None = None

    def holds(self) -> bool:
        value = self.read()
        if value is self.value and not self.digest.mutable:
            return True
        now = Digest(value, self._root)
        if now.same_as(self.digest):
            return True
        drift = self._drift
        drifted = bool(drift.after and now.same_as(drift.after)) and self._drifted()
        return drifted and (self._writes is not False or drift.writers <= self.users)

    def before_calls(self) -> None:
        changed_by_others = self._drift.after and self._drifted() and not self._writes
        self._before = self._drift.after if changed_by_others else None

    def misread(self) -> bool:
        """Say whether a call has only read what another function changed.

        A counter or a memo is changed by all that use it. Anything else is an input in disguise.
        """
        before, self._before = self._before, None
        if before is None or self._drift.writers <= self.users:
            return False
        self._writes = not Digest(self.read(), self._root).same_as(before)
        return not self._writes and not before.same_as(self.digest)

    def remembered(self) -> dict[Key, Remembered]:
        """Return what calls may have left in it, unless it has been emptied or replaced since."""
        drift = self._drift
        if drift.memo is None:
            return {}
        value = self.read()
        if value is drift.memo.value and not Digest(value, self._root).same_as(drift.memo.empty):
            return drift.memo.reads
        drift.memo = drift.after = None
        _memos.discard(drift)
        return {}

    def settle(self, reads: dict[Key, Remembered]) -> None:
        if self.holds():
            self._writes = bool(self._writes)
            return
        value, drift = self.read(), self._drift
        self._writes = True
        drift.writers |= self.users
        if reads or drift.memo:
            _, empty, earlier = drift.memo or (None, self.digest, {})
            drift.memo = _Memo(value, empty, earlier | reads)
            _memos.add(drift)
        if not self._drifted():
            # Described from where the last calls left off, or else set anew by the user.
            continues = drift.after is not None and drift.after.same_as(self.digest)
            drift.before = [*(drift.before if continues else ()), self.digest]
        drift.after = Digest(value, self._root)

    def _drifted(self) -> bool:
        return any(self.digest.same_as(each) for each in self._drift.before)
