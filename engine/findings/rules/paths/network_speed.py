"""Wired network ports that have come up slower than they can."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Impact, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.samples.network import EthernetPort, EthernetPorts
from baytop.engine.samples.session import Severity
from baytop.engine.units import format_link_speed

NETWORK_DOWNGRADED = Kind("network_downgraded", Tier.LINK, Impact.ADVISORY, needs=("ethernet",))
_GIGABIT = 1000


class NetworkDowngraded(Rule):
    kinds = (NETWORK_DOWNGRADED,)

    def __init__(self) -> None:
        self._fastest: dict[str, int] = {}

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for port in model.facts.latest(EthernetPorts).ports:
            fastest = self._fastest[port.name] = max(port.speed_mbit, self._fastest.get(port.name, 0))
            if verdict := _judge(port, fastest):
                severity, reason = verdict
                yield Problem(
                    NETWORK_DOWNGRADED,
                    Subject("interface", port.name),
                    severity,
                    f"{port.name} runs at only {format_link_speed(port.speed_mbit)}",
                    (Evidence(reason, "link_speed", port.speed_mbit, "Mb/s"),),
                    Remedy(
                        "Reseat or swap its cable, since one bad wire slows a link. Then try another switch port."
                    ),
                )


def _judge(port: EthernetPort, fastest: int) -> tuple[Severity, str] | None:
    speed, offered = port.speed_mbit, port.offered_mbit
    if port.is_forced or (offered and offered <= speed):
        return None
    if port.shared_mbit and port.shared_mbit > speed:
        return "warning", f"both ends offer {format_link_speed(port.shared_mbit)}"
    if fastest > speed:
        return "warning", f"it ran at {format_link_speed(fastest)} before"
    # A fast card on a gigabit switch is usual. A switch that is slower still is rare, but may be meant.
    if offered and speed < _GIGABIT <= offered:
        return "info", f"the card can do {format_link_speed(offered)}; the other end may be the limit"
    return None
