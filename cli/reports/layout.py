"""Sections and tables, as plain text and as Markdown."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

from baytop.engine.units import printable


@dataclass(frozen=True)
class Table:
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Container[int] = ()
    """The columns that are aligned to the right."""


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    """One that begins with two spaces belongs to the line before it."""
    table: Table | None = None

    @property
    def is_empty(self) -> bool:
        return not self.lines and not (self.table and self.table.rows)


def _aligned(table: Table) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in (table.heads, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in table.right else cell.ljust(widths[at])
            for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def as_text(sections: Sequence[Section]) -> str:
    blocks = []
    for section in (section for section in sections if not section.is_empty):
        lines = [
            *map(printable, section.lines),
            *(_aligned(section.table) if section.table and section.table.rows else ()),
        ]
        blocks.append("\n".join([printable(section.title), *(f"  {line}" for line in lines)]))
    return "\n\n".join(blocks)


def _escaped(text: str) -> str:
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|~#@])", r"\\\1", text)


def as_markdown(sections: Sequence[Section]) -> str:
    blocks: list[str] = []
    for section in (section for section in sections if not section.is_empty):
        blocks.append(f"{'##' if blocks else '#'} {_escaped(section.title)}")
        if section.lines:
            blocks.append(
                "\n".join(
                    f"{'  ' * line.startswith('  ')}- {_escaped(line.strip())}" for line in section.lines
                )
            )
        if (table := section.table) and table.rows:
            rule = ["--:" if at in table.right else "---" for at in range(len(table.heads))]
            rows = [
                [_escaped(cell).replace("  ", "&nbsp;&nbsp;") for cell in row]
                for row in (table.heads, *table.rows)
            ]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:])))
    return "\n\n".join(blocks)
