"""What one function has read, over all the calls that this process has made of it."""

from __future__ import annotations

from collections.abc import Iterable

from .._code import Fingerprint, Observation
from .._code.observations import file_digest, folder_digest, variable_digest
from .._worker.signature import Refusal

Key = tuple[str, str]  # an observation's kind and name

_DIGESTS = {"file": file_digest, "folder": folder_digest, "variable": variable_digest}


class Reads:
    """Code may keep what it has read, so its later values depend on that too."""

    def __init__(self) -> None:
        self.keeps_state = False  # its calls change something that it reaches
        self._ran = False
        self._digests: dict[Key, str] = {}
        self._lasting: set[Key] = set()  # not named by one item's input
        self._opened: set[Key] = set()  # seen being read, not only named
        self._doubtful: set[Key] = set()

    def begin(self, fingerprint: Fingerprint) -> None:
        if not self._ran:  # another function may have filled them, with files that we did not see
            fingerprint.clear_caches()
        self._ran = True
        self.compare({key: _DIGESTS[key[0]](key[1]) or "" for key in self._lasting}, fingerprint)

    def compare(self, now: dict[Key, str], fingerprint: Fingerprint) -> None:
        """Empty the function's caches if something that it read has changed."""
        changed = {key for key, digest in now.items() if self._digests.get(key, digest) != digest}
        if changed:
            fingerprint.clear_caches()
            if self.keeps_state:
                self._doubtful |= changed & self._opened
            self._lasting -= changed
            self._opened -= changed

    def end(
        self, found: list[Observation], opened: set[Key], by_inputs: Iterable[Key]
    ) -> list[Observation]:
        """Take in one call's observations, and return all that its values depend on."""
        keys, passing = {(each["kind"], each["name"]) for each in found}, set(by_inputs)
        self._doubtful -= opened
        if self._doubtful:
            raise Refusal(
                f"it keeps what it once read from {min(self._doubtful)[1]}, which has changed since",
                "empty that variable and define the function again; use functools.cache, or a Path parameter",
            )
        self._digests.update(((each["kind"], each["name"]), each["digest"]) for each in found)
        self._lasting |= keys - passing
        self._opened |= opened
        return [
            Observation(kind=kind, name=name, digest=self._digests[kind, name])
            for kind, name in keys | self._lasting
        ]
