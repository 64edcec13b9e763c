"""Puts back the random generators that the code seeded as it was imported.

A warm worker serves one task after another. Without this, a model that draws from such a generator
would depend on which tasks came before it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from .._code import Sources

# By module and class: how to get a generator's state, and how to set it.
_STATE_METHODS = {
    ("random", "Random"): ("getstate", "setstate"),
    ("numpy.random", "RandomState"): ("get_state", "set_state"),
    ("torch", "Generator"): ("get_state", "set_state"),
}
_GLOBAL_STATE = {
    "random": ("getstate", "setstate"),
    "numpy.random": ("get_state", "set_state"),
    "torch": ("get_rng_state", "set_rng_state"),
}


def snapshot(sources: Sources) -> list[Callable[[], object]]:
    """Return a call for each generator, which restores the state that it has now."""
    if not any(
        "seed" in text or "rng" in text or "Random" in text for text in sources.texts.values()
    ):
        return []
    restores = [
        _restore(sys.modules[name], *how)
        for name, how in _GLOBAL_STATE.items()
        if name in sys.modules
    ]
    local = [
        vars(each)
        for each in list(sys.modules.values())
        if getattr(each, "__dict__", {}).get("__file__") in sources.texts
    ]
    for value in (value for namespace in local for value in namespace.values()):
        for (module, name), how in _STATE_METHODS.items():
            if type(value) is getattr(sys.modules.get(module), name, None):
                restores.append(_restore(value, *how))
        if type(value) is getattr(sys.modules.get("numpy.random"), "Generator", None):
            restores.append(
                partial(setattr, value.bit_generator, "state", value.bit_generator.state)
            )
    return restores


def _restore(owner: Any, getter: str, setter: str) -> Callable[[], object]:
    return partial(getattr(owner, setter), getattr(owner, getter)())
