"""Outputs that appear whole or not at all, and the small files of settings."""

import os
import re
import shutil
import sys
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from csloss.errors import InputError

PathLike = str | os.PathLike[str]

_DRAFT = re.compile(r"\.[0-9a-f]{12}\.partial.*")
_DAY = 86_400
_HAS_NO_LOCKS = sys.platform == "win32"


def read_toml(path: Path, what: str) -> dict[str, Any]:
    import tomllib  # A saved policy needs no TOML.

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the {what} in {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path; the file that is written there replaces `path` on success."""
    path = Path(path).resolve()
    with scratch_for(path) as scratch:
        draft = scratch / path.name
        yield draft
        sync(draft)
        draft.replace(path)


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`. If this process is killed, a later write clears it away."""
    mark = f".{zlib.crc32(os.fsencode(path.name)):08x}"
    unlocked = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    scratch = unlocked.with_name(unlocked.name + mark)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(path.parent, mark)
        unlocked.mkdir()
        with locked(unlocked):
            yield unlocked.rename(scratch)
    except BrokenPipeError:  # Of standard output, which is no fault of this file.
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def sync(file: Path) -> None:
    with file.open("r+b") as written:
        os.fsync(written.fileno())


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Hold a lock on a folder, which ends with its process. Yields whether it is held."""
    held = False
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # It is taken, or this file system has no locks.
                handle = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, handle)
                kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
                fcntl.flock(handle, kind if wait else kind | fcntl.LOCK_NB)
                stack.callback(fcntl.flock, handle, fcntl.LOCK_UN)  # A fork may share the handle.
                held = True
        yield held


def is_draft(path: Path) -> bool:
    return _DRAFT.fullmatch(path.name) is not None


def _clear_abandoned(folder: Path, mark: str | None = None) -> None:
    """Other outputs' drafts wait for a day: another machine's lock may not show on this one."""
    for draft in filter(is_draft, folder.glob(".*")):
        with suppress(OSError), locked(draft, wait=False) as is_abandoned:
            is_old = time.time() - draft.stat().st_mtime > _DAY
            if (is_abandoned and (is_old or draft.suffix == mark)) or (is_old and _HAS_NO_LOCKS):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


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
    runs = [old for old in parent.iterdir() if old.name.isdecimal()]
    for old in runs:
        _clear_abandoned(old)
    number = max((int(old.name) for old in runs), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (parent / str(number)).mkdir()
            return parent / str(number)
