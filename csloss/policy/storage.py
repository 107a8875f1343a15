"""A policy's folder: `policy.json`, the model that it names by checksum, and the report.

Replacing `policy.json` is the one step that changes which policy a folder holds. A save holds the
folder's lock while its files take their places, and a load while it reads them.
"""

import hashlib
import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from csloss import __version__
from csloss.errors import InputError
from csloss.files import PathLike, check_output, is_draft, locked, scratch_for, sync
from csloss.policy import format_1

FORMAT = 2
MANIFEST, REPORT = "policy.json", "report.html"
RUNS = Path("runs")
_MODEL_FILE = re.compile(r"model-[0-9a-f]{16}\.onnx")


def check_folder(folder: PathLike, overwrite: bool, *inputs: PathLike | None) -> None:
    """Refuse a place where saving would fail, or would replace something unasked."""
    folder = Path(folder)
    check_output(folder, *inputs)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a policy is saved as a folder")
    if folder.exists() and not all(map(is_draft, folder.iterdir())) and not overwrite:
        raise InputError(
            f"{folder} is not empty; choose another folder, or pass --overwrite "
            "(overwrite=True in Python)"
        )
    check_output(folder / MANIFEST)


def write(
    folder: PathLike, content: dict[str, Any], graph: bytes, page: str, overwrite: bool
) -> None:
    folder = Path(folder)
    manifest = {
        "format": FORMAT,
        "saved": {"csloss": __version__, "at": datetime.now(UTC).isoformat(timespec="seconds")},
        "sha256": _content_checksum(content),
        "policy": content,
    }
    # In the order that they take effect.
    files = {
        _model_file(content): graph,
        MANIFEST: json.dumps(manifest, indent=1).encode(),
        REPORT: page.encode(),
    }
    folder = folder.resolve()
    is_new = not folder.exists()
    with scratch_for(folder if is_new else folder / MANIFEST) as scratch:
        draft = scratch / "policy"
        draft.mkdir()
        for name, data in files.items():
            (draft / name).write_bytes(data)
            sync(draft / name)
        if is_new:
            with suppress(OSError):  # Another save may have made the folder since.
                draft.replace(folder)
                return
        with locked(folder):
            check_folder(folder, overwrite)
            for name in files:
                (draft / name).replace(folder / name)
            for old in folder.iterdir():
                if _MODEL_FILE.fullmatch(old.name) and old.name not in files:
                    old.unlink()


def read(folder: PathLike) -> tuple[dict[str, Any], bytes]:
    """The content and the ONNX graph, in the present format."""
    folder = Path(folder).expanduser()
    folder = folder.parent if folder.name == MANIFEST else folder
    with locked(folder, shared=True):
        return _read(folder)


def _read(folder: Path) -> tuple[dict[str, Any], bytes]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved policy: it has no {MANIFEST}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{folder} has policy format {manifest['format']}, from a newer csloss; this one "
                f"reads up to format {FORMAT}, so upgrade csloss"
            )
        content = manifest["policy"]
        if manifest["sha256"] != _content_checksum(content):
            raise damaged(folder, f"{MANIFEST} was changed after saving")
        graph = (folder / _model_file(content)).read_bytes()
    except InputError:
        raise
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename).name}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged(folder, f"{MANIFEST} cannot be read") from None
    if checksum(graph) != content["model_sha256"]:
        raise damaged(folder, f"{_model_file(content)} was changed after saving")
    return format_1.migrated(content) if manifest["format"] == 1 else content, graph


def damaged(folder: PathLike, fault: str) -> InputError:
    return InputError(f"the policy in {folder} is damaged ({fault}); copy it again or train again")


def _model_file(content: dict[str, Any]) -> str:
    return f"model-{content['model_sha256'][:16]}.onnx"


def _content_checksum(content: dict[str, Any]) -> str:
    return checksum(json.dumps(content).encode())


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
