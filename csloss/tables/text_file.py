"""Opening a plain, gzipped or zipped file as text."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from csloss.errors import InputError
from csloss.names import quoted

_SAMPLE_BYTES = 1 << 20
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".asc", ".dat", ".data")


def find_encoding(path: Path) -> str:
    import charset_normalizer

    with _open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
    end = len(sample)
    if end == _SAMPLE_BYTES:  # do not end within a character
        end = next((at for at in range(end, 0, -2) if sample[at - 1] < 128), end)
    match = charset_normalizer.from_bytes(
        sample[:end], cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10.0
    ).best()
    if match is None:
        raise not_text(path)
    return match.encoding


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not Excel, Parquet or text in UTF-8, UTF-16 or cp1252; "
        "if it is text, pass --encoding"
    )


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Every kind of line end reads as \\n."""
    try:
        with _open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"{path} is not all {encoding} text; pass --encoding with the right one, such as cp1252"
        ) from error


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            start = file.peek(4)
            if start.startswith(b"\x1f\x8b"):
                yield stack.enter_context(gzip.open(file))
            elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                archive = stack.enter_context(zipfile.ZipFile(file))
                yield stack.enter_context(_only_table(archive, path))
            else:
                yield file
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is cut short or damaged; copy or download it again") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def _only_table(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    files = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    tables = [name for name in files if name.lower().endswith((".csv", ".tsv"))]
    tables = tables or [name for name in files if name.lower().endswith(_TABLE_SUFFIXES)]
    if len(tables) != 1:
        held = quoted(tables or files) or "nothing"
        raise InputError(f"{path} must hold one CSV file, but holds {held}; unzip it and name one")
    try:
        return archive.open(tables[0])
    except RuntimeError as error:  # a password, or a compression that Python lacks
        raise InputError(f"cannot open {tables[0]} in {path}; unzip it first") from error
