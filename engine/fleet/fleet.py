"""The layer above the hosts' states: it runs the rules across them, through the tracker that each host uses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from baytop.engine.findings.finding import Finding
from baytop.engine.findings.runner import Results
from baytop.engine.findings.tracker import Findings
from baytop.engine.fleet.member import FleetHost, Tie
from baytop.engine.fleet.shared_disks import shared_disks
from baytop.engine.fleet.unreachable import unreachable
from baytop.engine.fleet.waiting import Waiting
from baytop.engine.model.model import Model
from baytop.engine.samples.base import Fact, Frame
from baytop.engine.samples.mutes import ConfigMutes, Mute, Mutes
from baytop.engine.samples.session import Limits

EVERY_S = 2.0
"""How often it is worth updating."""
Covers = frozenset[tuple[str, str]]


class HostFinding(NamedTuple):
    """A finding with its hosts. Its times are on the common clock."""

    finding: Finding
    hosts: tuple[str, ...]
    """Their targets. The first is where the fault lies, and has the finding's disks."""
    across: bool = False
    covers: Covers = frozenset()
    """The hosts' own findings that it stands in for, by target and id."""
    has_covered: Covers = frozenset()
    """The same, at any time."""


class Fleet(Model):
    """A model with no disks, whose clock is the common one. It reads the hosts' states and writes to none."""

    def __init__(self, most_ended: int = 500) -> None:
        super().__init__(history_seconds=0.0)
        self.findings = Findings(most_ended)
        self.failure: str | None = None
        """The error of a rule in the latest update."""
        self._waiting = Waiting()
        self._ties: dict[str, Tie] = {}
        self._notes: dict[tuple[str, float | None], HostFinding] = {}

    def update(self, time: float, members: Sequence[FleetHost], config: Iterable[Fact] = ()) -> None:
        """Run the rules across hosts.

        `config` are the mutes and limits, which are otherwise those that the hosts were given.
        """
        given = (member.state.facts.get(kind) for member in members for kind in (ConfigMutes, Limits))
        self._begin_frame(Frame(time, time, [*(config or filter(None, given))]))
        current = [member for member in members if member.is_current(time)]
        ties, results = list(unreachable(self, members)), Results()
        self.failure = None
        try:
            ties += self._waiting.evaluate(current)
            ties += shared_disks(current, {pair for tie in ties for pair in tie.covers})
        except Exception as error:
            self.failure = f"the rules across hosts failed: {type(error).__name__}: {error}"[:200]
            current = []
        # What rests on a host that has been lost is neither cured nor confirmed.
        blind = {member.target for member in members if member.link and member not in current}
        results.unknown_ids = {
            key for key, tie in self._ties.items() if tie.covers and blind & set(tie.hosts)
        }
        results.problems = [tie.problem for tie in ties]
        self._ties = {key: self._ties[key] for key in results.unknown_ids} | {
            tie.problem.id: tie for tie in ties
        }
        self.facts.put(Mutes(tuple(map(_mute_of, filter(_is_muted_by_hosts, self._ties.values())))))
        self.findings.update(self, results)
        self._take_notes()

    @property
    def all(self) -> list[HostFinding]:
        """Active and ended, oldest first."""
        return [self.placed(found) for found in self.findings.all]

    @property
    def suspected(self) -> list[HostFinding]:
        return [HostFinding(found, self._ties[found.id].hosts, True) for found in self.findings.suspected]

    def placed(self, found: Finding) -> HostFinding:
        return self._notes[found.episode]._replace(finding=found)

    def _take_notes(self) -> None:
        for found in self.findings.active:
            tie, known = self._ties[found.id], self._notes.get(found.episode)
            covers = frozenset((member.target, theirs.id) for member, theirs in tie.covers)
            hosts = tuple(dict.fromkeys((*tie.hosts, *(known.hosts if known else ()))))
            ever = covers | known.has_covered if known else covers
            self._notes[found.episode] = HostFinding(found, hosts, True, covers, ever)
        if self.findings.forgotten and self.findings.changes:
            kept = {found.episode for found in self.findings.all}
            self._notes = {
                key: note
                for key, note in self._notes.items()
                if key in kept
                or self.findings.holds(key[0])
                or any(change.finding.episode == key for change in self.findings.changes)
            }


def _is_muted_by_hosts(tie: Tie) -> bool:
    return bool(tie.covers) and all(found.muted for _, found in tie.covers)


def _mute_of(tie: Tie) -> Mute:
    return Mute(tie.problem.id, tie.problem.severity, tie.problem.disks)
