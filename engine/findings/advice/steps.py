"""Steps for the user, as lines that a shell takes: commands, and comments for what is done by hand."""

import re
import shlex
from collections.abc import Iterable

from baytop.engine.units import printable

_SHELL_SYNTAX = re.compile(r"[^\w ,./:()@+=-]")


def run(*words: str) -> str:
    return printable(shlex.join(words))


def by_hand(text: str) -> str:
    """An interactive zsh or csh takes no comments, so one must hold nothing that they would act on."""
    return f"# {_SHELL_SYNTAX.sub('?', text)}"


def is_by_hand(step: str) -> bool:
    return step.startswith("#")


def script(steps: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(steps))
