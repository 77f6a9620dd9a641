"""Checks the config's alert command, which is run without a shell."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from baytop.cli.config.checks import Misleading, as_toml, text, texts

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_EXPANSION = r"\$[A-Z_][A-Z_0-9]*|\$[{(]|`"
_SHELL_SYNTAX = re.compile(
    "|".join(
        (
            _EXPANSION,
            r"[|<>]+|&&",
            r"[&;](?!\S)|(?<!\S)[&;]",  # inside a word they belong to a URL or a header
            r"(?<!\S)~(?=/)",
            r"^\w+=|^[({]",
            r"\\\n|\n(?=[\w/.])",  # a line that is indented, or begins with a flag, only has more arguments
        )
    )
)
_OPERATOR = re.compile(r"\|\|?|&&|<|[12&]?>>?|[12]?>&[12]")
_ALERT_VARIABLE = re.compile(r"\$\{?BAYTOP_\w*\}?")
_RUNS_SCRIPTS = re.compile(
    r"(?:a|ba|da|z|k|mk|c|tc|fi|s|)sh|su|runuser|flock|tmux|perl|php|ruby|node|[gm]?awk|python[0-9.]*"
)


def command(value: Any) -> tuple[str, ...]:
    """Return the program and its arguments."""
    if isinstance(value, str) and "\xa0" in _QUOTED.sub("", value):
        mended = as_toml(value.replace("\xa0", " "))
        raise Misleading(
            f"has a non-breaking space, which separates no words; write: alert_command = {mended}"
        )
    try:
        words = tuple(shlex.split(text(value))) if isinstance(value, str) else texts(value)
    except ValueError:
        raise ValueError("must be a command with its quotes closed, or a list of words") from None
    if isinstance(value, str):
        script, found = value.strip(), [*_syntax_in_line(value.strip()), *_variables_in(words)]
    else:
        script = words[0] if len(words) == 1 else " ".join(map(_for_a_shell, words))
        found = [*filter(_OPERATOR.fullmatch, _outside_scripts(words)), *_variables_in(words)]
    if found:
        if isinstance(value, str) and not any(_syntax_in_line(script)):  # a variable in single quotes
            script = " ".join(map(_for_a_shell, words))
        raise Misleading(
            f"is run without a shell, so {found[0]!r} would not work; "
            f"write: alert_command = {as_toml(['sh', '-c', script])}"
        )
    return words


def _syntax_in_line(line: str) -> Iterator[str]:
    """Yield what a shell would act on. The text in quotes that a shell is given is that shell's to read."""
    yield from _SHELL_SYNTAX.findall(_QUOTED.sub("''", line))
    bare = _outside_scripts(shlex.split(line))
    for quoted in _QUOTED.findall(line):
        if quoted.startswith('"') and any(shlex.split(quoted)[0] in word for word in bare):
            yield from re.findall(_EXPANSION, re.sub(r"\\.", "", quoted))


def _variables_in(words: Sequence[str]) -> list[str]:
    return [name for word in _outside_scripts(words) for name in _ALERT_VARIABLE.findall(word)]


def _outside_scripts(words: Sequence[str]) -> Sequence[str]:
    """Return the words before the first program that reads its arguments as a script."""
    shells = (index for index, word in enumerate(words) if _RUNS_SCRIPTS.fullmatch(os.path.basename(word)))
    return words[: next(shells, len(words))]


def _for_a_shell(word: str) -> str:
    if _OPERATOR.fullmatch(word):
        return word
    if _ALERT_VARIABLE.search(word):
        return '"' + re.sub(r'["\\`]|\$(?!\{?BAYTOP_)', r"\\\g<0>", word) + '"'
    return shlex.quote(word)
