"""A mark of a table that changes when its rows move, and survives a copy."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.tables.user_table import UserTable

_BLOCKS, _BLOCK_BYTES = 16, 4_096
_ROWS = 1_000


def fingerprint(source: UserTable) -> str:
    """From the size and evenly spaced pieces, so no process has to read the whole table."""
    digest = hashlib.sha256(str(source.options.sheet).encode())
    if isinstance(source.data, pd.DataFrame):
        rows = source.data.iloc[:: len(source.data) // _ROWS + 1]
        digest.update(repr(source.data.shape).encode())
        digest.update(pd.util.hash_pandas_object(rows).to_numpy().tobytes())
        return digest.hexdigest()
    try:
        for path in _files(Path(source.data).expanduser()):
            digest.update(_pieces(path))
    except OSError as error:
        raise InputError(f"cannot read {source.data}: {error.strerror or error}") from error
    return digest.hexdigest()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not file.name.startswith((".", "_"))
    ]


def _pieces(path: Path) -> bytes:
    size = path.stat().st_size
    pieces = [str(size).encode()]
    with path.open("rb") as file:
        for start in np.linspace(0, max(size - _BLOCK_BYTES, 0), _BLOCKS, dtype=np.int64):
            file.seek(start)
            pieces.append(file.read(_BLOCK_BYTES))
    return b"".join(pieces)
