"""Users' tables: reading, typing and writing them."""

from csloss.tables.date_text import has_zone
from csloss.tables.frames import as_pandas, kind_of, typed_frame, typed_value
from csloss.tables.options import Kind, ReadOptions
from csloss.tables.reading import column_names, read_batches, read_table
from csloss.tables.views import copy_of, zone_of

__all__ = [
    "Kind",
    "ReadOptions",
    "as_pandas",
    "column_names",
    "copy_of",
    "has_zone",
    "kind_of",
    "read_batches",
    "read_table",
    "typed_frame",
    "typed_value",
    "zone_of",
]
