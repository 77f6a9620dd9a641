"""The base of the rules that work from the kernel's lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from baytop.engine.findings.analysis.incidents import Incident, timed
from baytop.engine.findings.rule import Problem, Rule
from baytop.engine.model.kernel_log import KernelLog
from baytop.engine.model.model import Model
from baytop.engine.samples.session import Limits

T = TypeVar("T")


class LogCache(Generic[T]):
    """What a function makes of the kernel's lines. It is called again only when they or the disks have changed."""

    def __init__(self, read: Callable[[Model, KernelLog], Iterable[T]]) -> None:
        self._read = read
        self._result: list[T] = []
        self._revision: object = None

    def __call__(self, model: Model) -> list[T]:
        revision = (model.kernel.revision, model.disks.revision, model.facts.revision_of(Limits))
        if model.kernel.revision and revision != self._revision:
            self._result, self._revision = list(self._read(model, model.kernel)), revision
        return self._result


class Trouble(NamedTuple):
    """A problem, and the lines that date it."""

    problem: Problem
    incident: Incident
    lasting: bool = False
    """It holds until it is cured, and does not fade."""
    loses_disks: bool = False


class LogRule(Rule):
    """Gives `troubles` their times, and fades them."""

    def __init__(self) -> None:
        self._troubles = LogCache(self.troubles)

    def troubles(self, model: Model, log: KernelLog) -> Iterable[Trouble]:
        raise NotImplementedError

    def evaluate(self, model: Model) -> Iterable[Problem]:
        return [timed(model, *trouble) for trouble in self._troubles(model)]
