"""The rule for a host that gives no samples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from baytop.engine.findings.fleet_kinds import HOST_UNREACHABLE
from baytop.engine.findings.rule import Problem, Remedy, Subject
from baytop.engine.fleet.member import FleetHost, Tie
from baytop.engine.model.context import Context
from baytop.engine.text.headline import headline

_ADVICE = {
    "Permission denied (": "Among several hosts none can ask for a password. Use a key, or an open ControlMaster.",
    "Host key verification failed": "Connect with ssh once, to check its host key.",
}
"""By what ssh says."""
_TIMES_AT_FIRST = 4
"""A slow machine has yet to unpack and start its sampler. One that is down makes ssh fail sooner."""


def unreachable(context: Context, members: Sequence[FleetHost]) -> Iterator[Tie]:
    limit = HOST_UNREACHABLE.limit(context, "seconds")
    for member in members:
        link, state = member.link, member.state
        if link is None or link.state == "up":
            continue
        patience = limit * (_TIMES_AT_FIRST if link.state == "connecting" else 1)
        early = link.state != "failed" and context.time - link.since < patience
        if early and link.state == "connecting":
            summary = f"connecting to {member.name}"
        else:
            summary = f"{member.name} cannot be reached: {link.reason or 'no answer'}"
        advice = next((advice for sign, advice in _ADVICE.items() if sign in link.reason), None)
        problem = Problem(
            HOST_UNREACHABLE,
            Subject("host", member.target),
            "critical",
            summary,
            [f"when last seen: {headline(state).text}" if state.frames else "it has not answered yet"],
            Remedy(advice or "Check that it is up, and that ssh reaches it. baytop keeps trying."),
            start=link.since,
            suspected=early,
        )
        yield Tie(problem, (member.target,))
