"""The form of a table of kernel messages."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from baytop.engine.frozen import frozen
from baytop.engine.samples.kernel import Category
from baytop.engine.samples.session import Severity


@dataclass(eq=False)
class Line:
    """A message that a row has matched. The row's continuation may still change any of this."""

    time: float
    text: str
    category: Category
    severity: Severity
    part: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    sector: int | None = None
    harmless: bool = False
    """Set by a continuation, to have the line left out."""
    complete: bool = False
    """Set by a continuation, to be shown no more messages."""


Continuation = Callable[[Line, str], bool]
"""Is shown each message that soon follows a line. It returns True for one that belongs to the line,
which is then not looked up in the tables."""


@frozen
class Row:
    """One kind of message. A row without a category hides harmless messages from the rows after it.

    The pattern's groups `part` and `sector` go to those attributes of the line. Its other named groups
    become fields, as does all of the row's `fields`. Only lines with equal fields are folded into one burst.
    """

    category: Category | None
    severity: Severity
    pattern: str
    fields: Mapping[str, str] = field(default_factory=dict)
    continuation: Continuation | None = None
    harmless: bool = False
    """The line is left out, unless its continuation finds otherwise."""
    part_prefix: str = ""
    """For a message that gives only the number of its part."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


def harmless(pattern: str) -> Row:
    return Row(None, "info", pattern)


class Section:
    """The rows for what one upstream source prints. They are tried only on a message with one of `words`."""

    def __init__(self, source: str, words: tuple[str, ...], *rows: Row) -> None:
        self.source, self.words, self.rows = source, words, rows


Table = tuple[Section, ...]
