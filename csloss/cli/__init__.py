"""The `csloss` command: one file a command, each importing its heavy libraries only when run."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from csloss.errors import InputError, InputWarning

USER_ERROR = 2


def main(args: Sequence[str] | None = None) -> None:
    """Run a command. A user's error ends it with one message and no traceback."""
    args = list(sys.argv[1:] if args is None else args)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As files are, whatever the locale.
    # As an exception, a scheduler's stop also clears away half-written output.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *_, **__: _say(f"note: {message}")
            try:
                _dispatch(args)
            finally:
                sys.stdout.flush()  # Here, and not at exit, where a failure prints a traceback.
    except InputError as error:
        _say(f"error: {error}")
        sys.exit(USER_ERROR)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        _drop_output()
    except OSError as error:  # Such as a full disk.
        place = f"{error.filename}: " if error.filename else ""
        _say(f"error: {place}{error.strerror or error}")
        _drop_output()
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


def _drop_output() -> None:
    """So that Python does not try again, at exit, to write what is left."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _say(message: str) -> None:
    print(message, file=sys.stderr)
