"""What a command checks and asks before it acts on the machine."""

import sys
from collections.abc import Iterable

from baytop.cli.arguments import Options
from baytop.cli.errors import Failure, UsageError
from baytop.cli.streams import tell
from baytop.engine.protocol.settings import Settings


def refuse_if_read_only(settings: Settings) -> None:
    if settings.read_only:
        raise Failure("refused: baytop is read-only (--read-only, or read_only in the config)")


def refuse_if_nobody_can_confirm(options: Options) -> None:
    if not options.yes and not sys.stdin.isatty():
        raise UsageError("refused: there is no terminal to ask for a confirmation; pass --yes")


def confirm(options: Options, plan: Iterable[str], warnings: Iterable[str]) -> None:
    for line in (*plan, *(f"WARNING: {warning}" for warning in warnings)):
        tell(line)
    if not options.yes:
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Failure("not confirmed; nothing was done")
