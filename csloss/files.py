"""Outputs that appear whole or not at all."""

import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from csloss.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`; what is written there replaces `path` on success."""
    path = Path(path).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if draft.is_file():
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        elif draft.exists():
            draft.unlink()


def check_output(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse, before any work, an output that cannot be written or would harm an input."""
    path = Path(path).resolve()
    for source in inputs:
        if source is not None and path.is_relative_to(Path(source).resolve()):
            raise InputError(f"writing {path} would change the input {source}; choose another path")
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")


def numbered_folder(parent: PathLike) -> Path:
    """Make the next free one of `parent/1`, `parent/2` and so on; two runs never share one."""
    parent = Path(parent)
    check_output(parent / "1")
    parent.mkdir(parents=True, exist_ok=True)
    number = max((int(old.name) for old in parent.iterdir() if old.name.isdecimal()), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (parent / str(number)).mkdir()
            return parent / str(number)


def plain_json(value: Any) -> Any:
    """`value` as any JSON reader takes it: Python's own types, and None for NaN and infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
