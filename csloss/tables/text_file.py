"""The lines of a plain, gzipped or zipped text file."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, repeat
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from csloss.errors import InputError
from csloss.names import quoted
from csloss.tables.header import HEAD_ROWS
from csloss.tables.options import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS

# The first block shows each column's kind, and the second that the first is not the last.
# Both are small, as they are parsed twice.
FIRST_BLOCK_SIZES = (1 << 20, 1 << 10)
BLOCK_SIZE = 4 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Nearly any bytes decode as cp1252, but no Western word is made of accented letters alone.
_OTHER_ALPHABET = re.compile(rb"[\xc0-\xff](?<![A-Za-z\xc0-\xff].)[\xc0-\xff]{2,}+(?![A-Za-z])")
_SAMPLE_BYTES = 1 << 20
_HEAD_CHARACTERS = 1 << 18
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".asc", ".dat", ".data")


def find_encoding(path: Path) -> str:
    import charset_normalizer

    with _open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
    end = len(sample)
    if end == _SAMPLE_BYTES:  # do not end within a character
        end = next((at for at in range(end, 0, -2) if sample[at - 1] < 128), end)
    # Only what decodes counts. The library's ranking takes UTF-8 with few accents for cp1252.
    matches = charset_normalizer.from_bytes(
        sample[:end], cp_isolation=_ENCODINGS, threshold=10.0, preemptive_behaviour=False
    )
    if not matches:
        raise _not_text(path)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    if encoding == "cp1252" and _OTHER_ALPHABET.search(sample):
        raise _not_text(path)
    return encoding


def first_lines(path: Path, encoding: str) -> list[str]:
    lines: list[str] = []
    with _open_text(path, encoding) as text:
        while len(lines) < HEAD_ROWS and (line := _next_line(text, path)):
            lines.append(line if lines else line.lstrip("\ufeff"))
            if len(lines) >= 10 and sum(map(len, lines)) > _HEAD_CHARACTERS:
                break
    if lines and "\0" in lines[0]:
        raise _not_text(path)
    return lines


def utf8_blocks(path: Path, encoding: str, skip_lines: int) -> Iterator[bytes]:
    """The file in pieces that end at a line end outside quotes."""
    with _open_text(path, encoding) as text:
        for _ in range(skip_lines):
            text.readline()
        sizes = chain(FIRST_BLOCK_SIZES, repeat(BLOCK_SIZE))
        while lines := text.read(next(sizes)):
            lines += _next_line(text, path)  # in place, where + would copy the block
            block = lines.encode()
            yield block + _rest_of_quoted_cell(text, path) if _has_odd_quotes(block) else block


def _rest_of_quoted_cell(text: IO[str], path: Path) -> bytes:
    rest = ""
    while len(rest) <= MAX_CELL_CHARACTERS and (line := _next_line(text, path)):
        rest += line
        if line.count('"') % 2:
            break
    return rest.encode()


def _has_odd_quotes(data: bytes) -> bool:
    return b'"' in data and np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"')) % 2 == 1


def _next_line(text: IO[str], path: Path) -> str:
    line = text.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise InputError(f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters")
    return line


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not Excel, Parquet or text in UTF-8, UTF-16 or cp1252; "
        "if it is text, pass --encoding, such as cp1251 for Russian"
    )


@contextmanager
def _open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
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
