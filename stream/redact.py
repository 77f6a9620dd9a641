"""Replaces serials, WWNs, host names and addresses throughout a stream, each always with the same stand-in."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache, lru_cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from baytop.engine.samples.base import Frame, Privacy

Change = Callable[[Privacy, str], str]
_ANONYMOUS = ("localhost", "gateway", "ssh", "ledctl", "127.0.0.1", "::1")
# What is an identifier by its look, for those that only free text holds.
_BY_LOOK = (
    r"(?P<uuid>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)"
    r"|(?P<mac>\b[0-9a-f]{2}(?::[0-9a-f]{2}){5}\b)"
    r"|(?P<wwn>[0-9a-f]{16,})"
    r"|(?P<address>(?<![\w.-])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![\w:])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?![\w:]))"
)
_SERIAL_IN_NAME = re.compile(
    r"\b(?:ata|scsi|usb|nvme|mmc)-\S+_([^\s_/]{5,}?)(?:_\d)?(?:-\d+:\d+)?(?:-part\d+)?(?:$|[\s/)])|DISK-(\w+?)(?:[ps]\d+)?\b"
)


@cache
def _marked_fields(kind: Any) -> tuple[tuple[str, Any], ...]:
    hints = get_type_hints(kind, include_extras=True)
    return tuple(
        (field.name, hints[field.name]) for field in fields(kind) if _may_identify(hints[field.name])
    )


def _may_identify(hint: Any) -> bool:
    return isinstance(hint, Privacy) or is_dataclass(hint) or any(map(_may_identify, get_args(hint)))


def _rewrite(value: Any, hint: Any, change: Change) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        marked = _marked_fields(type(value))
        return replace(value, **{name: _rewrite(getattr(value, name), it, change) for name, it in marked})
    arguments = get_args(hint)
    if isinstance(value, tuple):
        hints = [arguments[0]] * len(value) if arguments[-1] is Ellipsis else arguments
        return tuple(_rewrite(item, it, change) for item, it in zip(value, hints, strict=True))
    return change(arguments[1], value) if value and get_origin(hint) is Annotated else value


class Redactor:
    """It first learns from the whole stream, since a note may name a disk that appears only later."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._stand_ins: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        learn = lru_cache(maxsize=100_000)(self._learn)
        for frame in frames:
            for sample in frame.samples:
                _rewrite(sample, None, learn)
        known = "|".join(map(_pattern_for, sorted(self._stand_ins, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(f"(?P<known>{known})|{_BY_LOOK}", re.IGNORECASE)
        self._change = lru_cache(maxsize=100_000)(self._replace)

    def redact(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            yield replace(frame, samples=[_rewrite(sample, None, self._change) for sample in frame.samples])

    def _learn(self, privacy: Privacy, text: str) -> str:
        if privacy is Privacy.TEXT:
            for serials in _SERIAL_IN_NAME.findall(text):
                self._stand_in("serial", "".join(serials))
        elif privacy is Privacy.WWN and (digits := re.search("[0-9a-f-]{8,}$", text.lower())):
            self._stand_in("wwn", digits[0])
        elif privacy is not Privacy.WWN and text not in _ANONYMOUS:
            kind = "address" if _is_address(text) else privacy.value
            stand_in = self._stand_in(kind, text)
            spellings = (text.replace(" ", "_"), text.replace("-", "--"), text.replace("-", ""))
            for spelling in (*spellings, text.partition(".")[0]) if kind != "address" else ():
                self._stand_ins.setdefault(spelling.lower(), stand_in)
        return text

    def _stand_in(self, kind: str, text: str) -> str:
        if text.lower() not in self._stand_ins:
            self._counts[kind] = self._counts.get(kind, 0) + 1
            self._stand_ins[text.lower()] = f"{kind.upper()}{self._counts[kind]:03}"
        return self._stand_ins[text.lower()]

    def _replace(self, privacy: Privacy, text: str) -> str:
        return self._pattern.sub(self._substitute, text)

    def _substitute(self, match: re.Match[str]) -> str:
        found, kind = match[0], match.lastgroup or "known"
        if kind == "address" and (found in _ANONYMOUS or not _is_address(found)):
            return found
        if kind == "wwn" and found[1:].lower() in self._stand_ins:  # scsi-3 and then the WWN
            return found[0] + self._stand_ins[found[1:].lower()]
        return self._stand_in(kind, found)


def _pattern_for(identifier: str) -> str:
    """A short one counts only as a word of its own, and an address only in full."""
    escaped = re.escape(identifier)
    if _is_address(identifier):
        return rf"(?<![0-9]){escaped}(?![0-9a-f])"
    if len(identifier) < 3:
        return f"^{escaped}$" if identifier else "(?!)"
    return escaped if len(identifier) >= 8 else rf"(?<![a-z0-9]){escaped}(?![a-z0-9])"


def _is_address(text: str) -> bool:
    try:
        return bool(ipaddress.ip_address(text)) and text != "::"
    except ValueError:
        return False
