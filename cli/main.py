"""The `baytop` command."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from baytop.cli.arguments import WrongArguments, command_among, idle_flags, parse_arguments
from baytop.cli.errors import Failure, UsageError
from baytop.cli.streams import finish_output, prepare_streams, tell
from baytop.collectors.programs.spawn import GC_THRESHOLD
from baytop.stream.format.chunks import StreamError


def _run_command(arguments: Sequence[str]) -> int:
    try:
        options = parse_arguments(arguments)
    except WrongArguments as mistake:
        if command_among(arguments) != "check":
            return UsageError.status
        from baytop.cli.reports.plugin import failure_output

        status, output = failure_output(mistake.message, "--json" in arguments)
        print(output)
        return status
    except SystemExit as ending:  # argparse has printed the help or the version
        return int(ending.code or 0)
    for warning in idle_flags(options):
        tell(f"warning: {warning}")
    # Each command loads only what it needs: the first screen comes sooner, and `record` stays small.
    module = (options.command or "monitor").replace("-", "_")
    return int(import_module(f"baytop.cli.commands.{module}").run(options))


def _failure_status(arguments: Sequence[str]) -> int:
    """Choose the exit status of a failure.

    To a monitoring system 1 means a warning, and 3 that the check has failed.
    """
    return 3 if command_among(arguments) == "check" else 1


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        status = _run_command(arguments)
        sys.stdout.flush()
    except (Failure, StreamError) as failure:
        tell(f"baytop: {failure}")
        return failure.status if isinstance(failure, Failure) else 1
    except (KeyboardInterrupt, BrokenPipeError):
        return _failure_status(arguments)
    except OSError as error:
        tell(f"baytop: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        return _failure_status(arguments)
    return status


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    prepare_streams()
    status = run(sys.argv[1:])
    finish_output()
    sys.exit(status)


if __name__ == "__main__":
    main()
