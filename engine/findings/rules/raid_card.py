"""Volumes of a MegaRAID card that have lost a disk, or data. Only the card sees their disks."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.findings.incidents import Incident, grouped, shown_for
from baytop.engine.findings.kind import Harm, Kind, Layer
from baytop.engine.findings.log_rule import LogRule, Trouble
from baytop.engine.findings.rule import Problem, Remedy, Subject
from baytop.engine.model.kernel_log import KernelLog
from baytop.engine.model.model import Model
from baytop.engine.units import listed

RAID_CARD = Kind(
    "raid_card",
    Layer.CONTROLLER,
    does=Harm.ANY_IO,
    needs=("kernel log",),
    limits=shown_for(168),
    age="ago",
)
_DAMAGE = {
    "lost data": "has lost data to bad sectors",
    "lost cache": "has lost the writes in its cache",
    "pinned cache": "holds writes for a volume that is offline",
    "rebuild": "could not finish a rebuild",
}


class RaidCards(LogRule):
    kinds = (RAID_CARD,)

    def troubles(self, model: Model, log: KernelLog) -> Iterable[Trouble]:
        for card, lines in grouped(log.of("raid_state", "raid_damage"), lambda line: line.part).items():
            latest = {line.fields["volume"]: line for line in lines if line.category == "raid_state"}
            unwell = {volume: line for volume, line in latest.items() if line.fields["state"] != "OPTIMAL"}
            damage = Incident(Incident(lines).of("raid_damage"))
            incident = Incident([line for line in lines if line in damage.lines or line in unwell.values()])
            if not incident.lines:
                continue
            troubles = [_DAMAGE[cause] for cause in damage.values("cause")]
            troubles[:0] = [
                f"reported volume {volume} as {line.fields['state']}"
                for volume, line in list(unwell.items())[:3]
            ]
            slots = damage.values("slot")
            advice = "Copy off what matters before you change any disk. " if damage.lines else ""
            if "pinned cache" in damage.values("cause"):
                advice = "Do not discard its preserved cache: bring the volume back first. "
            is_offline = any(line.fields["state"] == "OFFLINE" for line in unwell.values())
            problem = Problem(
                RAID_CARD,
                Subject("controller", card),
                "warning"
                if incident.values("state") == ["PARTIALLY DEGRADED"] and not damage.lines
                else "critical",
                f"RAID card {card} {listed(troubles, 5)}",
                (
                    *(f"the card says: {line.text}" for line in incident.lines[-3:]),
                    *([f"it names the disk in slot {listed(slots)}"] if slots else []),
                ),
                Remedy(
                    f"{advice}Ask the card which disk has failed. Linux is not told when a volume is whole again, "
                    "so mute this then.",
                    "storcli /call show",
                ),
                # A volume that is only degraded fails no request, so it explains none.
                does=None if is_offline else Harm.NONE,
            )
            yield Trouble(problem, incident)
