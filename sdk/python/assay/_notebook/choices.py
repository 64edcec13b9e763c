"""What a request chooses beside its items: parameters, models and a seed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._worker.params import to_json
from .errors import Invalid
from .models import ModelChoice, told_choice

Params = Mapping[str, Any] | None
Models = Mapping[str, ModelChoice] | None


def told_params(params: Params) -> Any:
    try:
        return to_json(dict(params or {}))
    except TypeError as error:
        raise Invalid(str(error)) from None


def choices_of(params: Params, models: Models = None, **others: Any) -> dict[str, Any]:
    choices = {name: value for name, value in others.items() if value}
    if params:
        choices["params"] = told_params(params)
    if models:
        choices["models"] = {name: told_choice(choice) for name, choice in models.items()}
    return choices
