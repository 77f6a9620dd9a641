"""Bonds that have lost a link."""

from collections.abc import Iterable, Iterator

from baytop.engine.findings.kind import Impact, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.samples.network import Bond, Bonds
from baytop.engine.units import counted, format_link_speed

BOND_DEGRADED = Kind("bond_degraded", Tier.LINK, Impact.ADVISORY, needs=("bonds",))


class BondDegraded(Rule):
    kinds = (BOND_DEGRADED,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for bond in model.facts.latest(Bonds).bonds:
            if faults := list(_faults(bond)):
                yield Problem(
                    BOND_DEGRADED,
                    Subject("bond", bond.name),
                    "warning" if any(member.up for member in bond.members) else "critical",
                    f"{bond.name} is degraded: {faults[0]}",
                    evidence=(*faults, f"{bond.mode or 'a bond'} of {counted(len(bond.members), 'link')}"),
                    remedy=Remedy(
                        "Check the cable and the switch port, and that the switch has all ports in one LACP group."
                    ),
                )


def _faults(bond: Bond) -> Iterator[str]:
    fastest = max((member.speed_mbit or 0 for member in bond.members if member.up), default=0)
    for member in bond.members:
        if not member.up:
            yield f"{member.name} is down"
        elif not member.aggregated:
            yield f"{member.name} is up, but LACP has left it out"
        elif (
            member.speed_mbit
            and member.speed_mbit < fastest
            and "backup" not in bond.mode
            and bond.mode != "failover"
        ):
            yield f"{member.name} runs at {format_link_speed(member.speed_mbit)}, not {format_link_speed(fastest)}"
    if bond.members and not bond.has_partner:
        yield "the switch does not answer LACP"
