"""Tells which findings are worth announcing."""

from collections.abc import Iterable

from baytop.engine.findings.finding import Finding


class News:
    def __init__(self) -> None:
        self._known: set[tuple[str, str, float | None, bool]] = set()

    def among(self, active: Iterable[Finding]) -> list[Finding]:
        """Those that have begun since the last call, or have become more than information."""
        keyed = {(it.kind, it.subject, it.start, it.severity != "info"): it for it in active}
        new = [it for key, it in keyed.items() if not {key, (*key[:3], True)} & self._known]
        self._known = set(keyed)
        return new
