"""Assay runs experiments so that nothing is computed twice and no result is stale.

Mark a function with `@assay.algorithm`. Its positional arguments are inputs, its
keyword-only ones are parameters, and its annotations are the formats.
"""

from ._annotations import Batch, Image, Range, Record, Shape, record
from ._decorators import algorithm, analyzer
from ._many import Many
from ._plot import Plot
from ._training import Checkpoint, log

__all__ = [
    "Batch",
    "Checkpoint",
    "Image",
    "Many",
    "Plot",
    "Range",
    "Record",
    "Shape",
    "algorithm",
    "analyzer",
    "log",
    "record",
]
