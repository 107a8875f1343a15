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
            _dispatch(args)
    except InputError as error:
        _say(f"error: {error}")
        sys.exit(USER_ERROR)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        signal.signal(signal.SIGTERM, before)


def _dispatch(args: list[str]) -> None:
    if args[:1] == ["lightning"]:
        from csloss.cli.lightning import run

        run(args[1:])
    else:
        from csloss.cli.app import app

        app(args, prog_name="csloss")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
