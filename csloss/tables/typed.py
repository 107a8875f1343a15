"""From a source's raw chunks to typed columns. Every table, of any format, passes here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from csloss.errors import InputError
from csloss.names import find_name
from csloss.tables.column_kinds import ColumnKinds
from csloss.tables.convert import Converter
from csloss.tables.options import Kind, ReadOptions
from csloss.tables.source import WHOLE, Request, Share, Source, share_of
from csloss.tables.totals import without_totals

TypedChunk = tuple[pd.Index, dict[str, Any]]  # row numbers, and an array for each name


def typed_chunks(
    source: Source,
    options: ReadOptions,
    kinds: Mapping[str, Kind] | None,
    columns: Iterable[str] | None,
    share: Share = WHOLE,
) -> Iterator[TypedChunk]:
    wanted = _positions(source.names, source.names if columns is None else columns)
    positions = list(wanted.values())
    options = replace(options, decimal=options.decimal or source.decimal)
    column_kinds = _column_kinds(source, positions, kinds or {}, find_marks=not options.decimal)
    converters = [Converter(name, at, column_kinds, options) for name, at in wanted.items()]
    for chunk in source.chunks(
        Request(positions, share, *column_kinds.number_columns(options.decimal))
    ):
        if source.totals:
            chunk = without_totals(chunk, source, options.decimal)
        if share != WHOLE and not source.reads_shares:
            chunk = chunk[share_of(len(chunk), share)]
        if len(chunk):
            rows = chunk.rows
            yield rows, {c.name: c(chunk.columns[c.position], rows) for c in converters}


def _column_kinds(
    source: Source, positions: list[int], kinds: Mapping[str, Kind], find_marks: bool
) -> ColumnKinds:
    forced = {at: kinds[name] for name, at in _positions(source.names, kinds).items()}
    known = {at: forced.get(at) or source.kinds.get(at) for at in positions}
    return ColumnKinds(source.chunks(Request(positions)), known, find_marks)


def _positions(names: list[str], wanted: Iterable[str]) -> dict[str, int]:
    places = {name: at for at, name in enumerate(names)}
    counts = Counter(names)
    positions = {}
    for name in wanted:
        found = name if name in places else find_name(name, places)
        if counts[found] > 1:
            raise InputError(f"{counts[found]} columns are named `{found}`; rename all but one")
        positions[name] = places[found]
    return positions
