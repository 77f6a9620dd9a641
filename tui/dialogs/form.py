"""A few fields and a question. Dialogs are drawn with the same rows as the panes, so they share the themes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baytop.tui.rows import Row, Span, fit, restyled, wrapped

_LONGEST_TEXT = 500


@dataclass
class Field:
    """Text, or with `choices` one of those."""

    label: str
    value: str = ""
    choices: Sequence[str] = field(default=())
    note: str = ""
    untouched: bool = True
    """Typing replaces a suggested value."""

    def press(self, key: str, character: str) -> None:
        if self.choices:
            if step := {"right": 1, "space": 1, "left": -1}.get(key):
                self.value = self.choices[(self.choices.index(self.value) + step) % len(self.choices)]
            return
        if key in ("backspace", "ctrl+u"):
            self.value = self.value[:-1] if key == "backspace" else ""
        elif character:
            self.value = ("" if self.untouched else self.value) + character
        self.value, self.untouched = self.value[:_LONGEST_TEXT], False

    def row(self, label_width: int, width: int, focused: bool) -> Row:
        room = width - label_width - 2
        shown = f"‹ {self.value} ›" if self.choices else self.value[-room:] + "▁" * focused
        value = [(shown, "bold text"), ((f"  {self.note}" if self.note else ""), "dim")]
        return [
            (self.label.ljust(label_width), "dim"),
            *(restyled(fit(value, room + 1), "selected") if focused else value),
        ]


class Dialog:
    hints = "enter OK, esc cancel"

    def __init__(self, title: str, fields: Sequence[Field] = ()) -> None:
        self.title = title
        self.fields = list(fields)
        self.closed = False
        self.error = ""
        self._focus = 0

    def accept(self) -> None:
        """Raises ValueError to stay open and show why."""

    def changed(self) -> None:
        """Called after each edit."""

    def cancel(self) -> None:
        self.closed = True

    def remarks(self) -> list[Span]:
        return []

    def press(self, key: str, character: str) -> None:
        self.error = ""
        if key == "escape":
            self.cancel()
        elif key == "enter":
            try:
                self.closed = True
                self.accept()
            except ValueError as error:
                self.closed, self.error = False, str(error)
        elif self.fields and key in ("down", "tab", "up", "shift+tab"):
            self._focus = (self._focus + (1 if key in ("down", "tab") else -1)) % len(self.fields)
        elif self.fields:
            self.fields[self._focus].press(key, character)
            self.changed()

    def draw(self, width: int) -> list[Row]:
        label_width = max((len(it.label) + 2 for it in self.fields if it.label), default=0)
        rows = [it.row(label_width, width, number == self._focus) for number, it in enumerate(self.fields)]
        remarks = [(self.error, "bold critical")] if self.error else self.remarks()
        rows += [[]] if rows and remarks else []
        return rows + [row for text, style in remarks for row in wrapped(text, style, width)]


class Prompt(Dialog):
    def __init__(self, title: str, value: str, explanation: str, on_accept: Callable[[str], object]) -> None:
        super().__init__(title, [Field("", value)])
        self._explanation, self._on_accept = explanation, on_accept

    def accept(self) -> None:
        self._on_accept(self.fields[0].value.strip())

    def remarks(self) -> list[Span]:
        return [(self._explanation, "dim")]


class Confirm(Dialog):
    """Only `y` agrees, so that a second Enter starts nothing."""

    hints = "y yes, esc no"

    def __init__(self, title: str, remarks: list[Span], on_yes: Callable[[], object]) -> None:
        super().__init__(title)
        self._remarks, self._on_yes = remarks, on_yes

    def remarks(self) -> list[Span]:
        return [*self._remarks, ("Go ahead? Press y.", "bold accent")]

    def press(self, key: str, character: str) -> None:
        self.closed = key in ("y", "Y", "n", "N", "escape", "q")
        if key in ("y", "Y"):
            self._on_yes()
