"""Conversion to and from pandas, which is imported only when it is asked for."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
import pandas as pd

from .codec import Codec, Page
from .nested import Optional, Record, RecordPage
from .scalars import Number


def to_pandas(codec: Codec, parts: list[tuple[Page, int, int]]) -> Any:
    """Column types follow from the format alone, so that they are the same in every batch."""
    if isinstance(codec, Record):
        columns = {
            name: _series(field, [(cast(RecordPage, p).fields[name], a, b) for p, a, b in parts])
            for name, field in codec.fields.items()
        }
        return pd.DataFrame(columns)
    return _series(codec, parts)


def _series(codec: Codec, parts: list[tuple[Page, int, int]]) -> Any:
    if isinstance(codec, Number) and parts:
        return pd.Series(np.concatenate([page.stack(start, stop) for page, start, stop in parts]))
    values = [value for page, start, stop in parts for value in page.items(start, stop)]
    present = codec.element if isinstance(codec, Optional) else codec
    if isinstance(present, Number):
        return pd.Series(values, dtype=np.result_type(present.dtype, np.float64))
    if present.format == "string":
        return pd.Series([np.nan if value is None else value for value in values], dtype=object)
    return pd.Series(values, dtype=object)


def rows_of(frame: Any, codec: Record) -> list[dict[str, Any]]:
    """Read a DataFrame as records, with None where an optional field is missing."""
    optional = [name for name, field in codec.fields.items() if isinstance(field, Optional)]
    rows: list[dict[str, Any]] = frame.to_dict("records")
    for row in rows:
        row.update({name: None for name in optional if pd.isna(row.get(name)) is True})
    return rows
