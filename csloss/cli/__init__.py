"""The `csloss` command: one file a command, each importing its heavy libraries only when run."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from csloss.errors import InputError, InputWarning

# Exit codes. A crash ends with 1.
USER_ERROR, ALARM, NO_EVIDENCE, WORSE = 2, 3, 4, 5


def main(args: Sequence[str] | None = None) -> None:
    """Run a command. A user's error ends it with one message and no traceback."""
    args = list(sys.argv[1:] if args is None else args)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As files are, whatever the locale.
    out, err = _Output(sys.stdout), _Output(sys.stderr)
    # As an exception, a scheduler's stop also clears away half-written output.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings(), redirect_stdout(out), redirect_stderr(err):
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *_, **__: print(f"note: {message}", file=err)
            try:
                _dispatch(args)
            finally:
                out.flush()  # Here, and not at exit, where a failure prints a traceback.
    except InputError as error:
        print(f"error: {error}", file=err)
        sys.exit(USER_ERROR)
    except OSError as error:  # Such as a full disk.
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=err)
        sys.exit(USER_ERROR)
    finally:
        signal.signal(signal.SIGTERM, before)


def _dispatch(args: list[str]) -> None:
    if args[:1] == ["lightning"]:
        from csloss.cli.lightning import run

        run(args[1:])
    else:
        from csloss.cli.app import app

        app(args, prog_name="csloss")


class _Output:
    """Once a reader such as `head` has left, text is dropped, and the exit code is the usual."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # So that Python does not try again, at exit, to write what is left.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, BrokenPipeError):
                raise
        return len(text)

    def flush(self) -> None:
        self.write("")
