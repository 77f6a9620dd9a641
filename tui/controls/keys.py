"""Which key does what: the table of actions, with the user's own keys in place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from textual.events import Key

from baytop.engine.frozen import frozen

_LABELS = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}
_NAMED = (*_LABELS, "enter", "tab", "shift+tab", "space", "home", "end", "insert", "delete", "backspace")
_COMBINED = re.compile(r"ctrl\+[a-z]|f[1-9]|f1[0-2]")
_SPELLINGS = {label.lower(): key for key, label in _LABELS.items()} | {" ": "space"}
_RESERVED = {
    "ctrl+c": "always quits",
    "ctrl+z": "always suspends",
    "ctrl+h": "reaches a program as Backspace",
    "ctrl+i": "reaches a program as Tab",
    "ctrl+m": "reaches a program as Enter",
}


@frozen
class Binding:
    """What the help and the config know of an action."""

    id: str
    keys: tuple[str, ...]
    title: str
    view: str | None = None
    """The view that must fill the screen. There, its keys come before those that work everywhere."""
    section: str = ""


B = TypeVar("B", bound=Binding, covariant=True)


def key_of(event: Key) -> str:
    """Return a key's name in the table: the character that it types, if any."""
    return (
        event.character if event.is_printable and event.character and event.character.strip() else event.key
    )


def key_label(key: str) -> str:
    return _LABELS.get(key) or (key if len(key) == 1 else key.title())


def _parse_key(written: str) -> str:
    key = written if len(written) == 1 else written.lower()
    key = _SPELLINGS.get(key, key)
    if key in _RESERVED:
        raise ValueError(f"{key_label(key)} {_RESERVED[key]}")
    if not ((len(key) == 1 and key.isprintable()) or key in _NAMED or _COMBINED.fullmatch(key)):
        raise ValueError(f'{written!r:.40} is not a key; write one character, or "f5", "ctrl+r", "pageup"')
    return key


class Keymap(Generic[B]):
    def __init__(self, bindings: Iterable[B], own_keys: Mapping[str, Sequence[str]] | None = None) -> None:
        """`own_keys` replace the keys of those actions, and are taken from any other. Raises ValueError."""
        defaults = {binding.id: binding for binding in bindings}
        chosen = {name: self._checked(name, keys, defaults) for name, keys in (own_keys or {}).items()}
        taken = {(defaults[name].view, key) for name, keys in chosen.items() for key in keys}
        self._by_id: dict[str, B] = {}
        self._by_key: dict[tuple[str | None, str], B] = {}
        for name, default in defaults.items():
            left = tuple(key for key in default.keys if (default.view, key) not in taken)
            self._by_id[name] = binding = replace(default, keys=chosen.get(name, left))
            for key in binding.keys:
                other = self._by_key.setdefault((binding.view, key), binding)
                if other is not binding:
                    raise ValueError(f"`{other.id}` and `{name}` both have the key {key_label(key)}")

    @staticmethod
    def _checked(name: str, keys: Sequence[str], known: Mapping[str, Binding]) -> tuple[str, ...]:
        if name not in known:
            from difflib import get_close_matches

            hint = "".join(f"; did you mean `{match}`?" for match in get_close_matches(name, list(known), 1))
            raise ValueError(f"`{name}` is not an action{hint}")
        try:
            return tuple(dict.fromkeys(map(_parse_key, keys)))
        except ValueError as error:
            raise ValueError(f"`{name}`: {error}") from None

    def __iter__(self) -> Iterator[B]:
        return iter(self._by_id.values())

    def __getitem__(self, action_id: str) -> B:
        return self._by_id[action_id]

    def find(self, key: str, view: str | None) -> B | None:
        """Return what a key means while that view fills the screen."""
        return self._by_key.get((view, key)) or self._by_key.get((None, key))

    def label(self, action_id: str) -> str:
        """Return an action's first key for a sentence, or the way to it if it has none."""
        keys = self._by_id[action_id].keys
        return key_label(keys[0]) if keys else f"“{self._by_id[action_id].title}” in the palette"
