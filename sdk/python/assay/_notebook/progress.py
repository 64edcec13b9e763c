"""Shows the engine's events: as bars in Jupyter and on a terminal, and else as plain lines."""

from __future__ import annotations

import sys
from typing import Any

_BAR = 20


class Progress:
    def __init__(self) -> None:
        self._bars: dict[str, tuple[int, int]] = {}
        self._handle: Any = None
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        self._in_jupyter = hasattr(shell, "kernel")

    def show(self, event: dict[str, Any]) -> None:
        label = event.get("label", "").rpartition("/")[2]
        if "text" in event:
            print(f"{label or event['kind']}: {event['text']}", file=sys.stderr)
            return
        done, total = sum(event.get("tally", {}).values()), event.get("total", 0)
        self._bars[label] = done, total
        if self._in_jupyter:
            self._draw()
        elif sys.stderr.isatty():
            full = _BAR * done // max(1, total)
            bar = "█" * full + "░" * (_BAR - full)
            print(f"\r\x1b[K{label}: {bar} {done}/{total}", end="", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        from html import escape

        rows = "".join(
            f'<div><progress value="{done}" max="{total}"></progress> '
            f"{escape(label)}: {done} of {total}</div>"
            for label, (done, total) in self._bars.items()
        )
        lines = (f"{label}: {done} of {total}" for label, (done, total) in self._bars.items())
        shown = {"text/html": rows, "text/plain": "\n".join(lines)}
        if self._handle:
            self._handle.update(shown, raw=True)
        else:
            self._handle = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)

    def end(self) -> None:
        if self._bars and not self._in_jupyter and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
