"""Questions about a table's values, and the publishing of its models."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .choices import Models, Params, choices_of
from .ids import Id, Ids, asked, item_ids
from .items import Items
from .models import Model
from .session import Reply


class Provenance(dict[str, Any]):
    """A tree of the items, recipes and models behind a value. It prints as an outline."""

    text = ""

    def __repr__(self) -> str:
        return self.text.rstrip()


class Inspection(Items):
    def needs(self, name: str, *, params: Params = None) -> dict[str, Any]:
        """Say what a value takes: ids, models, parameters, columns and manual values."""
        return self._ask("needs", name=name, choices=choices_of(params)).head["result"]  # type: ignore[no-any-return]

    def _about_one(
        self, op: str, name: str, id: Any, choices: dict[str, Any], **request: Any
    ) -> Reply:
        return self._ask(
            op,
            None if id is None else asked([id] if isinstance(id, tuple) else id),
            name=name,
            choices=choices,
            **request,
        )

    def inputs(
        self,
        name: str,
        id: Ids | None = None,
        *,
        params: Params = None,
        models: Models = None,
        seed: int = 0,
    ) -> dict[str, Any]:
        """Return the real arguments of one call, as in `chip(**table.inputs("chip", id))`."""
        return self._about_one("inputs", name, id, choices_of(params, models, seed=seed)).captured

    def provenance(
        self,
        name: str,
        id: Ids | None = None,
        *,
        params: Params = None,
        models: Models = None,
        seed: int = 0,
    ) -> Provenance:
        """Return the items, recipes and models behind one value."""
        told = self._about_one("provenance", name, id, choices_of(params, models, seed=seed)).head[
            "result"
        ]
        provenance = Provenance(told["tree"])
        provenance.text = told["text"]
        return provenance

    def audit(
        self,
        name: str,
        ids: Ids | None = None,
        *,
        params: Params = None,
        models: Models = None,
        seed: int = 0,
    ) -> list[dict[str, Any]]:
        """Compute a value and all behind it afresh, to time each function and test the cache.

        Each gets its number of `items`, its `seconds`, and the ids whose value is `differing`.
        """
        items = None if ids is None else asked(ids)
        choices = choices_of(params, models, seed=seed, exact=True)
        return list(self._ask("audit", items, name=name, choices=choices).head["result"])

    def publish(
        self,
        name: str,
        members: Iterable[Id] | None = None,
        *,
        title: str = "",
        params: Params = None,
        models: Models = None,
        augment: bool = True,
        seed: int = 0,
    ) -> Model:
        """Keep a model for good, under an id that is the same in every workspace."""
        choices = choices_of(params, models, seed=seed, exact=not augment)
        reply = self._ask(
            "publish",
            None if members is None else item_ids(members),
            name=name,
            choices=choices,
            options={"name": title},
        )
        return Model(self._session, reply.head["result"])

    def graph(self, name: str = "", *, params: Params = None) -> str:
        """Return the graph of one value, or of all, as SVG."""
        from .preview import Drawing

        return Drawing(self._ask("graph", name=name, choices=choices_of(params)).head["result"])
