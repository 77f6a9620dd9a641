"""Linux md arrays, from /proc/mdstat."""

import re
from collections.abc import Callable, Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.linux.arrays import SCAN_KINDS, Arrays, build_pool, samples_of
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.pools import PoolSpace, Scan

_ARRAY = re.compile(r"^(md\w+) : (\w+)(.*)((?:\n[ \t].*)*)", re.M)
_MEMBER = re.compile(r"(\S+)\[([0-9]{1,4})\]((?:\(\w\))*)")
_PROGRESS = re.compile(
    r"(\w+) = *([0-9]{1,3}\.[0-9])% \(([0-9]{1,18})/([0-9]{1,18})\)"
    r"(?: finish=([0-9]{1,12}\.[0-9])min speed=([0-9]{1,12})K)?"
)


def parse_mdstat(text: str, member_state: Callable[[str, str], str] = lambda array, member: "") -> Arrays:
    pools, scans, spaces = [], [], []
    for name, activity, head, body in _ARRAY.findall(text):
        if re.search(r"super external:(imsm|ddf)", body):
            continue  # a firmware RAID's container, which is always inactive; its arrays are listed too
        level = re.search(r"\b(raid[0-9]+|linear|multipath)\b", head)
        members = sorted(_MEMBER.findall(head), key=lambda member: int(member[1]))
        failed = [member for member, _, flags in members if "F" in flags]
        spares = [member for member, _, flags in members if "S" in flags]
        active = [member for member, _, flags in members if not set(flags) & set("FSJ")]
        counts = re.search(r"\[([0-9]{1,3})/([0-9]{1,3})\]", body)
        slots, working = map(int, counts.groups()) if counts else (len(active), len(active))
        # mdstat does not mark the member that is being rebuilt. Without sysfs, it is the newest.
        marked = [member for member in active if "spare" in member_state(name, member)]
        marked = marked or [member for member, _, flags in members if flags == "(R)"]
        rebuilding = marked or active[working:]
        whole = [member for member in active if member not in rebuilding]
        stopped = {"active": "", "broken": "FAULTED"}.get(activity, "INACTIVE")
        pools.append(
            build_pool(name, level[1] if level else "", slots, whole, rebuilding, failed, spares, stopped)
        )
        if blocks := re.search(r"([0-9]{1,18}) blocks", body):
            spaces.append(PoolSpace(name, int(blocks[1]) << 10))
        if (found := _PROGRESS.search(body)) and found[1] in SCAN_KINDS:
            scans.append(
                Scan(
                    name,
                    SCAN_KINDS[found[1]],
                    "running",
                    total=int(found[4]) << 10,
                    issued=int(found[3]) << 10,
                    reported_percent=float(found[2]),
                    reported_eta_s=round(float(found[5]) * 60) if found[5] else None,
                    reported_bytes_per_s=int(found[6]) << 10 if found[6] else None,
                )
            )
        elif (found := re.search(r"(\w+) *= *(DELAYED|PENDING)", body)) and found[1] in SCAN_KINDS:
            scans.append(Scan(name, SCAN_KINDS[found[1]], "paused", note=found[2].lower()))
    return pools, scans, spaces


class MdSource(Source):
    name = "md"
    period = 2.0

    def read(self) -> Iterable[Sample]:
        machine = self.machine
        arrays = parse_mdstat(
            machine.attribute("/proc/mdstat"),
            lambda array, member: machine.attribute(f"/sys/block/{array}/md/dev-{member}/state"),
        )
        yield from samples_of(arrays, "md", machine.clock.now())
        if not any(arrays):
            raise Unavailable("no md array")
