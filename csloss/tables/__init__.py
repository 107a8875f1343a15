"""Users' tables: reading, typing and writing them."""

from csloss.tables.frames import kind_of, typed_frame, typed_value
from csloss.tables.options import Kind, ReadOptions
from csloss.tables.reading import column_names, read_batches, read_table
from csloss.tables.writing import TableWriter

__all__ = [
    "Kind",
    "ReadOptions",
    "TableWriter",
    "column_names",
    "kind_of",
    "read_batches",
    "read_table",
    "typed_frame",
    "typed_value",
]
