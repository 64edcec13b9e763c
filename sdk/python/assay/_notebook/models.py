"""Published models, and the ways to say which model a value should take."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from .ids import Id, asked
from .session import Session, session_for
from .values import decode


class Model:
    """A model that is kept for good, whatever becomes of the items that made it."""

    __module__ = "assay"

    def __init__(self, session: Session, told: dict[str, Any]) -> None:
        self._session = session
        self.id: str = told["id"]
        self.name: str = told["name"]
        self.format: str = told["format"]
        self.author: str = told["author"]
        self.fingerprint: str = told["fingerprint"]
        """A digest of the data, code and parameters that made it."""
        self.provenance: dict[str, Any] = told.get("provenance", {})

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file, for `assay.import_model`."""
        Path(path).write_bytes(self._session.ask({"op": "export", "name": self.id}).buffers[0])

    def load(self) -> Any:
        """Return the value. An opaque one is unpickled, which runs code: trust its source."""
        return decode(self._session.ask({"op": "load", "name": self.id}))[0]

    def __repr__(self) -> str:
        return f"<Model {self.id}: {self.name}>"


class Tagged(NamedTuple):
    """As a model's members: the items that have this tag at the time."""

    tag: str


ModelChoice: TypeAlias = Model | str | Tagged | Iterable[Id]


def told_choice(choice: ModelChoice) -> dict[str, Any]:
    if isinstance(choice, Model | str):
        return {"id": choice if isinstance(choice, str) else choice.id}
    if isinstance(choice, Tagged):
        return {"tag": choice.tag}
    return {"members": list(map(str, asked(choice).given))}


def models() -> list[Model]:
    """List the workspace's published models."""
    session = session_for()
    return [Model(session, told) for told in session.ask({"op": "models"}).head["result"]]


def import_model(path: str | os.PathLike[str]) -> Model:
    """Add an exported model to the workspace. This runs no code."""
    session = session_for()
    return Model(
        session,
        session.ask({"op": "import", "options": {"path": os.path.abspath(path)}}).head["result"],
    )
