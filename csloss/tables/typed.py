"""From a source's raw chunks to typed columns. Every table, of any format, passes here."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from csloss.errors import BadRows, InputError
from csloss.names import find_name
from csloss.tables import views
from csloss.tables.column_kinds import ColumnKinds
from csloss.tables.convert import Converter
from csloss.tables.options import Kind, ReadOptions
from csloss.tables.source import WHOLE, Chunk, Raw, Request, Share, Source, share_of
from csloss.tables.totals import without_totals

TypedChunk = tuple[pd.Index, dict[str, Any]]  # row numbers, and an array for each name
Reader = Callable[[Raw, pd.Index], Any]


def typed_chunks(
    source: Source,
    options: ReadOptions,
    kinds: Mapping[str, Kind] | None,
    columns: Iterable[str] | None,
    share: Share = WHOLE,
) -> Iterator[TypedChunk]:
    wanted, readers, request = column_readers(source, options, kinds, columns)
    chunks = map(refuse_ragged, source.chunks(replace(request, share=share)))
    decimal = options.decimal or source.decimal
    for chunk in without_totals(chunks, source, decimal) if source.totals else chunks:
        refuse_faults(chunk, wanted)
        if share != WHOLE and not source.reads_shares:
            chunk = chunk[share_of(len(chunk), share)]
        if len(chunk):
            rows = chunk.rows
            yield (
                rows,
                {name: readers[name](chunk.columns[at], rows) for name, at in wanted.items()},
            )


def column_readers(
    source: Source,
    options: ReadOptions,
    kinds: Mapping[str, Kind] | None,
    columns: Iterable[str] | None,
) -> tuple[dict[str, int], dict[str, Reader], Request]:
    """Each column's position and reader, and what to ask the source for."""
    wanted = _positions(source.names, source.names if columns is None else columns)
    view_of = {name: views.split_view(name)[1] for name in wanted}
    copied = {at for name, at in wanted.items() if view_of[name] == views.COPY}
    typed = [at for name, at in wanted.items() if view_of[name] != views.COPY]
    options = replace(options, decimal=options.decimal or source.decimal)
    column_kinds = _column_kinds(source, typed, kinds or {}, options)
    wanted = {
        name: at
        for name, at in wanted.items()
        if view_of[name] != views.ZONE or column_kinds.kind(at) == "date"
    }
    readers = {
        name: _reader(name, at, source, column_kinds, options) for name, at in wanted.items()
    }
    numbers, decimal = column_kinds.number_columns(options.decimal)
    numbers = [at for at in numbers if at not in copied]
    whole = list(filter(column_kinds.may_be_codes, numbers))
    return wanted, readers, Request(list(wanted.values()), WHOLE, numbers, decimal, whole)


def _reader(
    name: str, at: int, source: Source, column_kinds: ColumnKinds, options: ReadOptions
) -> Reader:
    column, view = views.split_view(name)
    if not view:
        return Converter(name, at, column_kinds, options)
    if view == views.ZONE:
        return views.zones
    declared = ColumnKinds(iter([]), {at: source.kinds.get(at, "text")}, options)
    convert = Converter(column, at, declared, options)

    def copy(raw: Raw, rows: pd.Index) -> Any:
        exact = views.exact_numbers(raw)
        return convert(raw, rows) if exact is None else exact

    return copy


def refuse_ragged(chunk: Chunk) -> Chunk:
    if chunk.ragged:
        rows = chunk.rows.tolist()
        raise BadRows.of(
            chunk.rows.isin(list(chunk.ragged)), lambda at: chunk.ragged[rows[at]].error
        )
    return chunk


def refuse_faults(chunk: Chunk, wanted: Mapping[str, int]) -> None:
    names = {at: views.split_view(name)[0] for name, at in wanted.items()} if chunk.faults else {}
    said: dict[int, str] = {}
    for row, at, fault in chunk.faults:
        if at in names:
            said.setdefault(row, f"column `{names[at]}`, row {row}: {fault}")
            if row not in chunk.rows:
                raise InputError(said[row])
    if said:
        raise BadRows.of(chunk.rows.isin(list(said)), lambda at: said[chunk.rows[at]])


def _column_kinds(
    source: Source, positions: list[int], kinds: Mapping[str, Kind], options: ReadOptions
) -> ColumnKinds:
    places = _positions(source.names, (name for name in kinds if not views.split_view(name)[1]))
    forced = {at: kinds[name] for name, at in places.items()}
    known = {at: forced.get(at) or source.kinds.get(at) for at in positions}
    return ColumnKinds(source.chunks(Request(positions)), known, options)


def _positions(names: list[str], wanted: Iterable[str]) -> dict[str, int]:
    places = {name: at for at, name in enumerate(names)}
    counts = Counter(names)
    positions = {}
    for name in wanted:
        column, _ = views.split_view(name)
        found = column if column in places else find_name(column, places)
        if counts[found] > 1:
            raise InputError(f"{counts[found]} columns are named `{found}`; rename all but one")
        positions[name] = places[found]
    return positions
