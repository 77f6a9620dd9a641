"""The `baytop` command."""

import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from baytop.cli.arguments import parse_arguments
from baytop.cli.errors import Failure
from baytop.collectors.spawn import GC_THRESHOLD
from baytop.engine.units import printable
from baytop.stream.format.chunks import StreamError


def _complain(message: str) -> None:
    print(f"baytop: {printable(message)}", file=sys.stderr)


def run(arguments: Sequence[str]) -> int:
    try:
        options = parse_arguments(arguments)
        # Each command loads only what it needs: the first screen comes sooner, and `record` stays small.
        status: int = import_module(f"baytop.cli.commands.{options.command or 'monitor'}").run(options)
        sys.stdout.flush()
    except (Failure, StreamError) as failure:
        _complain(str(failure))
        return failure.status if isinstance(failure, Failure) else 1
    except KeyboardInterrupt:
        return 1
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with contextlib.suppress(OSError):
                _complain(f"{error.filename or 'cannot write the output'}: {error.strerror or error}")
        # Or Python would fail again on flushing it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
