"""Tells which findings are worth announcing."""

from collections.abc import Iterable

from baytop.engine.findings.finding import Finding

_REMEMBERED = 2000


class News:
    def __init__(self) -> None:
        self._told: dict[tuple[str, str, float | None], bool] = {}
        """Whether each was more than information. A finding that soon comes back keeps its start."""

    def among(self, active: Iterable[Finding]) -> list[Finding]:
        """Those that have begun since the last call, or have become more than information."""
        new = []
        for finding in active:
            key, serious = (finding.kind, finding.subject, finding.start), finding.severity != "info"
            told = self._told.pop(key, None)
            self._told[key] = serious or bool(told)
            if told is None or serious > told:
                new.append(finding)
        while len(self._told) > _REMEMBERED:
            del self._told[next(iter(self._told))]
        return new
