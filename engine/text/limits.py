"""What limits a scan, in words: a few, and one sentence with the evidence."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.model.model import Model
from baytop.engine.model.scan_limits.limit import LimitKind, LinkLoad, ScanLimit
from baytop.engine.model.scan_limits.rate_changes import RateChange
from baytop.engine.times import format_moment
from baytop.engine.units import (
    format_bytes,
    format_count,
    format_duration,
    format_link_speed,
    format_ms,
    format_percent,
    format_rate,
    listed,
)

_KIND_WORDS: dict[LimitKind, str] = {
    "target_disk": "the new disk",
    "slow_disk": "one member",
    "small_blocks": "small blocks",
    "other_load": "other load",
    "link": "a link",
    "cpu": "the CPU",
    "metadata": "metadata",
    "throttle": "a throttle",
}


def brief_limit(model: Model, limit: ScanLimit) -> str:
    """Return a few words, such as `limited by the new disk sdd`."""
    if limit.kind == "unknown":
        return {"too_early": "limit: measuring", "all_flat_out": "all disks are flat out"}.get(
            limit.cause, "limit: cannot tell"
        )
    return f"limited by {_subject(model, limit)}"


def describe_limit(model: Model, limit: ScanLimit) -> str:
    """Return one sentence that names the limit, and gives the evidence."""
    opening = "cannot tell what limits it" if limit.kind == "unknown" else brief_limit(model, limit)
    if limit.cause == "all_flat_out":
        opening = "no one part limits it"
    return f"{opening}: {_evidence(model, limit)}"


def describe_rate_change(model: Model, change: RateChange) -> str:
    """Return when the rate changed, and what else did."""
    verb = "rose" if change.after_bytes_per_s > change.before_bytes_per_s else "fell"
    others = "; ".join(other_changes(change)) or "nothing else was seen to change"
    return (
        f"at {format_moment(model.wall_at(change.time), model.wall)} the rate {verb} from "
        f"{format_rate(change.before_bytes_per_s)} to {format_rate(change.after_bytes_per_s)}: {others}"
    )


def other_changes(change: RateChange) -> Iterator[str]:
    before, after = change.before, change.after
    for name, old, new in change.settings:
        yield f"{name} went from {old} to {new}"
    if (before.user and before.user.identity) != (after.user and after.user.identity):
        if after.user:
            yield f"{after.user.title} got busy"
        elif before.user:
            yield f"{before.user.title} went quiet"
    for pool in sorted(before.scanned_pools ^ after.scanned_pools):
        yield f"a scan of {pool} {'began' if pool in after.scanned_pools else 'ended'}"
    yield from (entry.message for entry in change.events)
    if before.limit != after.limit and "unknown" not in (before.limit, after.limit):
        yield f"the limit became {_KIND_WORDS[after.limit]}"


def _titles(model: Model, disk_ids: tuple[str, ...]) -> str:
    return listed([disk.title for disk in model.disks.all_of(disk_ids)], 3)


def _share(share: float | None) -> str:
    return format_percent(None if share is None else 100 * share)


def _subject(model: Model, limit: ScanLimit) -> str:
    if limit.setting:
        return f"{limit.setting.name}={limit.setting.value}"
    if limit.link:
        return f"the {limit.link.kind} link {'of ' if limit.link.kind == 'PCIe' else ''}{limit.link.name}"
    if limit.kind == "target_disk":
        return f"the new {'disk' if len(limit.disks) == 1 else 'disks'} {_titles(model, limit.disks)}"
    if limit.disks:
        return _titles(model, limit.disks)
    if limit.user:
        return f"load from {limit.user.title}"
    if limit.kind == "cpu" and len(limit.nodes) > 1:
        if limit.cause == "all_cpus":
            return "the CPUs of all nodes"
        return f"the CPU on node {_node_of(model, limit)}"
    return "the scan of metadata" if limit.kind == "metadata" else _KIND_WORDS[limit.kind]


def _node_of(model: Model, limit: ScanLimit) -> int:
    nodes = model.system.nodes.items()
    own = (number for number, node in nodes if limit.thread and limit.thread.cpu in node.info.cpus)
    return next(own, limit.nodes[0][0])


def _evidence(model: Model, limit: ScanLimit) -> str:
    work, cause = limit.work, limit.cause
    disks = _busiest_disk(model, limit)
    if limit.disks:
        return _disk_evidence(model, limit)
    if limit.link:
        return _link_evidence(limit.link)
    if limit.kind == "throttle":
        return _throttle_evidence(limit, disks)
    if limit.kind == "other_load":
        return _load_evidence(limit)
    if limit.kind == "cpu":
        return f"{_cpu_evidence(limit)}, and {disks}"
    if cause == "block_count":
        return (
            f"they average {format_bytes(limit.block_bytes)}, and each costs CPU time; {_cpu_evidence(limit)}"
        )
    if cause == "seeks" and work:
        return (
            f"{disks} with {format_count(work.requests_per_s)} requests a second of "
            f"{format_bytes(work.request_bytes)}, so their number counts and not their bytes"
        )
    if cause == "metadata":
        return f"ZFS is listing {format_rate(limit.bytes_per_s)} of blocks, to read them in order afterwards"
    if cause == "all_flat_out" and work:
        return f"the disks are all flat out; {disks} at {format_rate(work.bytes_per_s)}"
    if cause == "nothing_full":
        cpus = f", and the CPUs {_share(limit.cpu.busy)}" if limit.cpu else ""
        blocks = f"; its blocks average {format_bytes(limit.block_bytes)}" if limit.block_bytes else ""
        return f"{disks}{cpus}{blocks}"
    if cause == "too_early":
        return f"it has been watched for only {format_duration(limit.seconds)}"
    return "it is not moving" if cause == "stalled" else "there are no figures for its disks"


def _busiest_disk(model: Model, limit: ScanLimit) -> str:
    disk = model.disks.get(limit.busiest)
    return f"the busiest disk, {disk.name}, is {_share(limit.work.busy)} busy" if disk and limit.work else ""


def _disk_evidence(model: Model, limit: ScanLimit) -> str:
    disk, work = model.disks.get(limit.busiest or limit.disks[0]), limit.work
    if disk is None:
        return "it has gone"
    subject = "it" if len(limit.disks) == 1 else disk.name
    if limit.cause == "silent":
        return f"{subject} has not answered for {format_duration(disk.silent_for)}"
    parts = []
    if verdict := model.slowness.verdicts.get(disk.id):
        parts.append(f"takes {format_ms(verdict.latency_ms)} in place of {format_ms(verdict.baseline_ms)}")
    if work:
        verb = "writing" if work.write_bytes_per_s > work.read_bytes_per_s else "reading"
        parts.append(f"is {_share(work.busy)} busy {verb} {format_rate(work.bytes_per_s)}")
    others = (
        "" if limit.others_busy is None else f", while the other members are {_share(limit.others_busy)} busy"
    )
    return f"{subject} {' and '.join(parts) or 'has been slow'}{others}"


def _link_evidence(link: LinkLoad) -> str:
    if link.kind == "PCIe":
        speed = f"{link.speed:g} GT/s x{link.lanes}"
    else:
        speed = format_link_speed(link.speed) + (f" x{link.lanes}" if link.lanes > 1 else "")
    return (
        f"it carries {format_rate(link.bytes_per_s)}, "
        f"and its {speed} allow about {format_rate(link.usable_bytes_per_s)}"
    )


def _throttle_evidence(limit: ScanLimit, disks: str) -> str:
    if limit.cause == "sync_speed_max":
        return f"md sleeps to keep to that many KiB/s, and runs at {format_rate(limit.bytes_per_s)}" + (
            f"; {disks}" if disks else ""
        )
    if limit.cause == "min_time":
        return f"ZFS ends each pass after that long, so the scan gets {_share(limit.share)} of the time"
    if limit.cause == "vdev_limit":
        return f"so few bytes may be in flight that {disks}"
    if limit.cause == "max_active" and limit.work:
        return f"{disks} with only {limit.work.queue:.1f} requests at a time"
    return "ZFS holds every scan still while it is set"


def _load_evidence(limit: ScanLimit) -> str:
    if limit.user:
        who = "it" + limit.user.describe().removeprefix(limit.user.title)
    elif limit.bytes_per_s:
        who = f"programs read and write {format_rate(limit.bytes_per_s)}"
    else:
        who = "something that no dataset counts is writing"
    if limit.cause == "load_on_cpu":
        return f"{who}, and {_cpu_evidence(limit)}"
    return f"{who}, and other requests are about {_share(limit.share)} of the busiest disk's work"


def _cpu_evidence(limit: ScanLimit) -> str:
    if limit.thread:
        return f"the kernel thread {limit.thread.name} takes {_share(limit.thread.busy)} of a core"
    if len(limit.nodes) > 1:
        (first, busy), *others = limit.nodes[:4]
        rest = ", ".join(f"node {number} {_share(load)}" for number, load in others)
        return f"node {first} is {_share(busy)} busy, {rest}"
    cpu = limit.cpu
    return f"the CPUs are {_share(cpu and cpu.busy)} busy, {_share(cpu and cpu.kernel)} in the kernel"
