"""Redacts a stream, as the marks on its fields ask."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any, Optional, TypeVar, Union, get_args, get_origin, get_type_hints

from baytop.engine.findings.finding import Finding
from baytop.engine.model.event_log import LogEntry
from baytop.engine.samples.base import Fact, Frame, Privacy, Sentence, Text
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.pools import Pools
from baytop.engine.samples.session import Event
from baytop.engine.series import metrics
from baytop.stream.format.summary import Summary
from baytop.stream.recording.chosen_names import hider, names_in
from baytop.stream.recording.identifiers import Identifiers
from baytop.stream.recording.safe_words import is_safe, words_of

T = TypeVar("T")
Change = Callable[[Optional[Privacy], str], str]
"""It is given a string and its mark, which is None for free text."""
_BY_DISK = (metrics.LATENCY_MS, metrics.READ_BYTES, metrics.TEMPERATURE_C)
_CLAUSE_START = re.compile(r"(?<=[:;(])")
_CHOSEN_FIELDS = ("process", "member", "name")
"""Those of a kernel's line. Rules compare the others with words of their own."""
_EVENT_WORDS = {
    **dict.fromkeys(("kernel", "udev", "zfs", "note"), Text),
    **dict.fromkeys(("disks", "pools", "gap", "clock_step", "stress_started"), Sentence),
}
"""By source or code, the events whose words are no free text: they never quote a program's complaint."""


@cache
def marks_of(kind: Any, words: Any = str) -> tuple[tuple[str, Any], ...]:
    """Return the fields that hold strings, each with its hint. A bare `str` stands for `words`."""
    hints = get_type_hints(kind, include_extras=True)
    hints = {name: _with(hint, words) for name, hint in hints.items()}
    return tuple((field.name, hints[field.name]) for field in fields(kind) if _has_text(hints[field.name]))


def _with(hint: Any, words: Any) -> Any:
    if get_origin(hint) in (tuple, dict, Union):
        return get_origin(hint)[tuple(_with(each, words) for each in get_args(hint))]
    return words if hint is str else hint


def _has_text(hint: Any) -> bool:
    return hint is str or is_dataclass(hint) or any(map(_has_text, get_args(hint)))


def _rewrite(value: Any, hint: Any, change: Change) -> Any:
    if isinstance(value, str):
        if get_origin(hint) is Union:
            hint = get_args(hint)[0]
        if not value or not (hint is str or get_origin(hint) is Annotated):
            return value
        return change(None if hint is str else hint.__metadata__[0], value)
    if is_dataclass(value) and not isinstance(value, type):
        is_event = isinstance(value, (Event, LogEntry))
        words = _EVENT_WORDS.get(value.source) or _EVENT_WORDS.get(value.code, str) if is_event else str  # type: ignore[attr-defined]
        marks = marks_of(type(value), words)
        if "unknown_other" in (getattr(value, "category", ""), getattr(value, "code", "")):
            marks = tuple((name, str if name in ("text", "message") else mark) for name, mark in marks)
        return replace(value, **{name: _rewrite(getattr(value, name), mark, change) for name, mark in marks})
    if not isinstance(value, (tuple, dict)):
        return value
    parts = get_args(get_args(hint)[0] if get_origin(hint) is Union else hint)
    if isinstance(value, dict):
        return dict(_rewrite(pair, tuple[parts], change) for pair in value.items())  # type: ignore[valid-type]
    hints = [parts[0]] * len(value) if parts[-1] is Ellipsis else parts
    return tuple(_rewrite(item, item_hint, change) for item, item_hint in zip(value, hints))


def _without_unknown_quotes(found: Finding) -> Finding:
    """Keep the evidence that gives a figure or describes a disk. Only the frames tell what the rest quotes."""
    marks = [*(each.text for each in found.measurements), *(f"serial {serial}" for serial in found.serials)]
    return replace(
        found, evidence=tuple(line for line in found.evidence if any(mark in line for mark in marks))
    )


def _terms_of(frame: Frame) -> Iterator[str]:
    for line in frame.of(KernelLine):
        yield from (value for name, value in line.captured if name not in _CHOSEN_FIELDS)
    for pools in frame.of(Pools):
        yield from (pool.name for pool in pools.pools if pools.family == "zfs")


class Redactor:
    """Redacts one stream. It first learns from all of it, since a note may name a disk that comes later."""

    def __init__(self, frames: Iterable[Frame], summaries: Iterable[Summary] = ()) -> None:
        self._identifiers = Identifiers()
        self._names: dict[tuple[Privacy, str], None] = {}
        """What the facts say of the machine. That is shown anyway, so free text may repeat it."""
        self._free_texts: dict[str, None] = {}
        self._chosen: dict[str, None] = {}
        self._terms: set[str] = set()
        """What stays as it is, even if a mount or a label has the same word."""
        learn, learn_fact = (lru_cache(maxsize=100_000)(each) for each in (self._learn, self._learn_fact))
        disk_ids: set[str] = set()
        for frame in frames:
            for sample in frame.samples:
                _rewrite(sample, None, learn_fact if isinstance(sample, Fact) else learn)
            self._terms.update(_terms_of(frame))
            disk_ids.update(disk.id for inventory in frame.of(Inventory) for disk in inventory.disks)
        for summary in summaries:
            self._learn_summary(summary, disk_ids, learn)
        self._change = lru_cache(maxsize=100_000)(self._replace)

    def redact(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            yield replace(frame, samples=list(map(self.redact_sample, frame.samples)))

    def redact_sample(self, sample: T) -> T:
        redacted: T = _rewrite(sample, None, self._change)
        return redacted

    def redact_name(self, name: str) -> str:
        return self._change(Privacy.TEXT, name)

    def redact_sentence(self, sentence: str) -> str:
        return self._change(Privacy.SENTENCE, sentence)

    def redact_judged(self, judged: T) -> T:
        """Redact what an engine made of this stream, such as a finding. Any of its words may be a quote."""

        def change(privacy: Privacy | None, text: str) -> str:
            return self._change(Privacy.SENTENCE if privacy is Privacy.TEXT else privacy, text)

        redacted: T = _rewrite(judged, None, change)
        return redacted

    def redact_summary(self, summary: Summary) -> Summary:
        """Redact a summary whose frames may be gone."""
        peaks = {
            metric: {key and self.redact_name(key): value for key, value in values.items()}
            for metric, values in summary.peaks.items()
        }
        findings = tuple(map(_without_unknown_quotes, summary.findings))
        return replace(self.redact_judged(replace(summary, peaks={}, findings=findings)), peaks=peaks)

    def _learn(self, privacy: Privacy | None, text: str) -> str:
        if privacy is None:
            self._free_texts[text] = None
        if privacy is Privacy.TERM:
            self._terms.add(text)
        elif privacy in (None, Privacy.SENTENCE, Privacy.TEXT, Privacy.NAME):
            self._identifiers.learn(Privacy.TEXT, text)
            self._chosen.update(dict.fromkeys([text] if privacy is Privacy.NAME else names_in(text)))
        else:
            self._identifiers.learn(privacy, text)
        return text

    def _learn_fact(self, privacy: Privacy | None, text: str) -> str:
        if privacy and privacy is not Privacy.SENTENCE:
            self._names[privacy, text] = None
        return self._learn(privacy, text)

    def _learn_summary(self, summary: Summary, disk_ids: set[str], learn: Change) -> None:
        """Learn a summary's identifiers. It may name targets and disks that no frame has, and marks none."""
        _rewrite(replace(summary, peaks={}), None, learn)
        for metric in (metrics.PING_MS, metrics.PING_LOSS):
            for target in summary.peaks.get(metric, ()):
                learn(Privacy.HOST, target)
        named = set[str]().union(
            *(entry.disks for entry in summary.log), *(found.disks for found in summary.findings)
        )
        for disk_id in sorted(
            named.union(*(summary.peaks.get(metric, ()) for metric in _BY_DISK)) - disk_ids
        ):
            learn(Privacy.SERIAL, disk_id)

    def _replace(self, privacy: Privacy | None, text: str) -> str:
        if privacy is Privacy.TERM:
            return text
        text = self._hide_names(self._identifiers.replace(privacy or Privacy.TEXT, text))
        if privacy is None:
            kept, dropped = self._split(text)
            return kept + (dropped and self._identifiers.stand_in("text", dropped))
        if privacy is Privacy.SENTENCE:
            for quote in (quote for quote in self._quotes if quote in text):
                stand_in = self._identifiers.stand_in("text", quote)
                text = re.sub(rf"(?<!\w){re.escape(quote)}(?!\w)", stand_in, text)
        return text

    def _split(self, text: str) -> tuple[str, str]:
        """Part free text before its first clause that has an unknown word."""
        kept = ""
        for clause in _CLAUSE_START.split(text):
            if not all(map(self._is_known, words_of(clause))):
                dropped = text[len(kept) :].lstrip()
                return text.removesuffix(dropped), dropped
            kept += clause
        return text, ""

    def _is_known(self, word: str) -> bool:
        return is_safe(word) or word in self._shown_words or self._identifiers.is_stand_in(word)

    @cached_property
    def _hide_names(self) -> Callable[[str], str]:
        return hider([self._identifiers.replace(Privacy.TEXT, name) for name in self._chosen], self._terms)

    @cached_property
    def _shown_words(self) -> set[str]:
        return {word for name in self._names for word in words_of(self._replace(*name))}

    @cached_property
    def _quotes(self) -> list[str]:
        """All that is dropped from free texts, the longest first."""
        texts = (self._replace(Privacy.TEXT, text) for text in self._free_texts)
        dropped = dict.fromkeys(self._split(text)[1] for text in texts)
        return sorted(filter(None, dropped), key=len, reverse=True)
