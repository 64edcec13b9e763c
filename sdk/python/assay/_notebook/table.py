"""A table: items, and the values that derive from them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple, overload

from .columns import encode
from .definitions import Definitions, told_params
from .errors import Invalid, Pending
from .ids import Asked, Id, Ids, asked, listed
from .models import Model, ModelChoice, told_choice
from .session import Reply, Session
from .values import Values, decode

_POLL_SECONDS = 0.2

Params = Mapping[str, Any] | None
Models = Mapping[str, ModelChoice] | None


class Version(NamedTuple):
    """A value that an item has or once had."""

    value: Any
    author: str
    made: datetime
    current: bool


class Provenance(dict[str, Any]):
    """A tree of the items, recipes and models behind a value. It prints as an outline."""

    text = ""

    def __repr__(self) -> str:
        return self.text.rstrip()


class Table(Definitions):
    """Items with ids and columns. `table["name"]` gets all of a value, and `table.name(ids)` some."""

    __module__ = "assay"

    def __init__(self, session: Session, name: str) -> None:
        self._session, self.name = session, name

    def _ask(
        self, op: str, ids: Asked | None = None, buffers: Iterable[Any] = (), **request: Any
    ) -> Reply:
        request |= {
            "op": op,
            "table": self.name,
            "ids": ids is not None,
            "pairs": bool(ids and ids.pairs),
        }
        topic = (
            (self.name, request.get("name"), repr(request["choices"]))
            if "choices" in request
            else None
        )
        return self._session.ask(request, [ids.text if ids else b"", *buffers], topic=topic)

    def _about(self) -> dict[str, Any]:
        return self._ask("about").head["result"]  # type: ignore[no-any-return]

    def put(self, ids: Id | Iterable[Id], /, **columns: Any) -> None:
        """Add items, or change their columns. A `Path` stands for its file's content."""
        items = _items(ids)
        encoded = [
            encode(name, [values] if items.single else values, len(items.given))
            for name, values in columns.items()
        ]
        buffers = [buffer for _, own in encoded for buffer in own]
        self._ask(
            "put", items, buffers, columns=[told for told, _ in encoded], integers=items.integers
        )

    def remove(self, ids: Id | Iterable[Id]) -> None:
        """Take items out. Their values stay in the history."""
        self._ask("remove", _items(ids))

    def ids(self, *, tag: str = "", set: str = "", protocol: str = "", fold: str = "") -> list[Any]:
        """List the items in order: all, those with a tag, or those of a database's set."""
        reply = self._ask(
            "ids", options={"tag": tag, "set": set, "protocol": protocol, "fold": fold}
        )
        return listed(reply.buffers[0], integers=reply.head.get("result", False))

    def tag(self, ids: Id | Iterable[Id], tag: str) -> None:
        """Mark items, so that `ids(tag=…)` finds them."""
        self._ask("tag", _items(ids), name=tag, options={"on": True})

    def untag(self, ids: Id | Iterable[Id], tag: str) -> None:
        self._ask("tag", _items(ids), name=tag)

    def tags(self) -> dict[str, int]:
        """Return the number of items with each tag."""
        return self._about().get("tags", {})  # type: ignore[no-any-return]

    @overload
    def get(self, name: str, ids: Id, **options: Any) -> Any: ...  # type: ignore[overload-overlap]
    @overload
    def get(
        self,
        name: str,
        ids: Iterable[Id] | Iterable[tuple[Id, Id]] | None = None,
        *,
        params: Params = None,
        models: Models = None,
        missing: Literal["compute", "none", "fetch"] = "compute",
        cache: bool = True,
        augment: bool = True,
        workers: int = 1,
        wait: float = 0,
        seed: int = 0,
    ) -> Values: ...
    def get(  # type: ignore[misc]
        self,
        name: str,
        ids: Ids | None = None,
        *,
        params: Params = None,
        models: Models = None,
        missing: Literal["compute", "none", "fetch"] = "compute",
        cache: bool = True,
        augment: bool = True,
        workers: int = 1,
        wait: float = 0,
        seed: int = 0,
    ) -> Any:
        """Return a value for some items, or for all. One bare id gives its value alone.

        `params` is keyed "value.parameter", and `models` says for each model its members or id.
        `missing` says what becomes of values that are not stored. `cache=False` computes
        everything afresh and stores nothing. `workers` forks so many copies of this process.
        `wait` is how many seconds to wait for manual values before raising `Pending`.
        """
        if missing not in ("compute", "none", "fetch"):
            raise Invalid(f'missing must be "compute", "none" or "fetch", not {missing!r}')
        items = None if ids is None else asked(ids)
        choices = _choices(
            params,
            models,
            seed=seed,
            dry=missing != "compute",
            exact=not augment,
            workers=workers if workers > 1 else 0,
        )
        deadline = time.monotonic() + wait
        while True:
            reply = self._ask(
                "get",
                items,
                name=name,
                choices=choices,
                fetch=missing == "fetch",
                uncached=not cache,
            )
            values = self._values(name, reply, items)
            if "pending" not in reply.head:
                return values[0] if items and items.single else values
            if time.monotonic() >= deadline:
                raise Pending(
                    {
                        each["value"].rpartition("/")[2]: self._typed(each["ids"])
                        for each in reply.head["pending"]
                    },
                    values,
                )
            time.sleep(_POLL_SECONDS)

    def _typed(self, ids: list[str]) -> list[Any]:
        return (
            [int(each) for each in ids]
            if all(each.lstrip("-").isdecimal() for each in ids) and self._about()["integers"]
            else ids
        )

    def _values(self, name: str, reply: Reply, items: Asked | None) -> Values:
        def ids(told: list[str]) -> list[Any]:
            if reply.head["shape"] == "model":
                return [name]
            return (
                items.given
                if items
                else told
                if reply.head["shape"] == "groups"
                else self._typed(told)
            )

        definition = self._session.definitions.get(reply.head["source"])
        return Values(name, reply, definition and definition.codec, ids)

    def set(
        self,
        name: str,
        ids: Id | Iterable[Id],
        values: Any,
        *,
        author: str = "",
        params: Params = None,
    ) -> None:
        """Supply a manual value for some items, as their parents are now."""
        definition, items = self._session.definitions.get(f"{self.name}/{name}"), _items(ids)
        if definition is None or definition.told["role"] != "manual":
            raise Invalid(
                f"{name} is not a manual value of {self.name}\nhint: declare it with `manual`; a column is changed with `put`"
            )
        told, buffers = encode(
            name, [values] if items.single else values, len(items.given), definition.codec
        )
        self._ask(
            "set",
            items,
            buffers,
            name=name,
            columns=[told],
            author=author,
            choices=_choices(params),
        )

    def history(self, name: str, id: Id) -> list[Version]:
        """List what has been put or set for an item, the oldest first."""
        reply = self._ask("history", _items(id), name=name, choices={})
        values = list(decode(reply)[0].values())[1:]
        return [
            Version(value, told["author"], datetime.fromisoformat(told["made"]), told["current"])
            for value, told in zip(values, reply.head["result"], strict=True)
        ]

    def needs(self, name: str, *, params: Params = None) -> dict[str, Any]:
        """Say what a value takes: which ids, and which models, parameters, columns and manual values."""
        return self._ask("needs", name=name, choices=_choices(params)).head["result"]  # type: ignore[no-any-return]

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
        return self._about_one("inputs", name, id, _choices(params, models, seed=seed)).captured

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
        told = self._about_one("provenance", name, id, _choices(params, models, seed=seed)).head[
            "result"
        ]
        provenance = Provenance(told["tree"])
        provenance.text = told["text"]
        return provenance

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
        choices = _choices(params, models, seed=seed, exact=not augment)
        reply = self._ask(
            "publish",
            None if members is None else _items(members),
            name=name,
            choices=choices,
            options={"name": title},
        )
        return Model(self._session, reply.head["result"])

    def graph(self, name: str = "", *, params: Params = None) -> str:
        """Return the graph of one value, or of all, as SVG."""
        from .preview import Drawing

        return Drawing(self._ask("graph", name=name, choices=_choices(params)).head["result"])

    def names(self) -> list[str]:
        """List the columns, then the derived and manual values."""
        about = self._about()
        return [column["name"] for column in about["columns"] or ()] + (about["values"] or [])

    _ipython_key_completions_ = names

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.names()]

    def __getitem__(self, name: str) -> Values:
        return self.get(name)

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_") or name not in self.names():
            raise AttributeError(f"the table has no method or value {name!r}", name=name, obj=self)
        return Value(self, name)

    def __len__(self) -> int:
        return self._about()["items"]  # type: ignore[no-any-return]

    def __iter__(self) -> Any:
        return iter(self.ids())

    def __contains__(self, id: object) -> bool:
        return bool(self._ask("has", _items(str(id))).head.get("result"))

    def __repr__(self) -> str:
        return (
            f"<Table {self.name}: {len(self)} items with {', '.join(self.names()) or 'no columns'}>"
        )

    def _repr_html_(self) -> str:
        from .preview import MOST_ROWS, table_html

        about, ids = self._about(), self.ids()[:MOST_ROWS]
        columns = {
            each["name"]: self.get(each["name"], ids, missing="none")
            for each in about["columns"] or ()
        }
        derived = f"; derived: {', '.join(about['values'])}" if about["values"] else ""
        return table_html(
            f"{self.name}: {about['items']} items{derived}", ids, columns, about["items"]
        )


class Value(NamedTuple):
    """One of a table's values. Naming it computes nothing; calling it is `get`."""

    table: Table
    name: str

    def __call__(self, ids: Ids | None = None, **options: Any) -> Any:
        return self.table.get(self.name, ids, **options)


def _items(ids: Id | Iterable[Id]) -> Asked:
    if (items := asked(ids)).pairs:
        raise Invalid("these must be single ids, not pairs")
    return items


def _choices(params: Params, models: Models = None, **others: Any) -> dict[str, Any]:
    choices = {name: value for name, value in others.items() if value}
    if params:
        choices["params"] = told_params(params)
    if models:
        choices["models"] = {name: told_choice(choice) for name, choice in models.items()}
    return choices
