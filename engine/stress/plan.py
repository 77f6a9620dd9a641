"""What a stress run will do, in words, and whether it makes sense."""

from __future__ import annotations

import re

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.samples.disks import Mounts
from baytop.engine.samples.stress import FIO_PRESETS, LONGEST_RUN_SECONDS, StressPlan
from baytop.engine.state import State
from baytop.engine.units import counted, format_bytes, format_duration, listed
from baytop.engine.wording.redundancy import describe_margin

ON_DISKS = ("read", "seek", "survey", "blink")
ON_FILES = ("write", "fio")
FIO_LAYOUT_SECONDS = 120.0
SPIN_UP_SECONDS = 20.0
MOST_STREAMS = 64
FIO_WORDS = {
    "randread": "4 KiB random reads",
    "randwrite": "4 KiB random writes",
    "read": "4 MiB sequential reads",
    "write": "4 MiB sequential writes",
    "syncwrite": "4 KiB synchronous writes",
    "mixed": "4 KiB random reads and writes, 70 to 30",
}


def survey_seconds(disks: int) -> float:
    return 2.0 * disks + 8.0


def disks_under(state: State, path: str) -> list[DiskState]:
    return state.disks_holding(state.facts.latest(Mounts).holder_of(path))


def loaded_disks(state: State, plan: StressPlan) -> list[DiskState]:
    if plan.kind in ON_FILES:
        return [disk for disk in disks_under(state, plan.directory) if disk.gone_since is None]
    return state.disks.all_of(plan.disks)


def validate_plan(state: State, plan: StressPlan) -> str | None:
    """Returns why a plan cannot be run, or None if it can."""
    if not 0 < plan.seconds <= LONGEST_RUN_SECONDS:
        return "the time limit must be more than 0 seconds, and at most 7 days"
    if not 1 <= plan.streams <= MOST_STREAMS:
        return f"the number of streams must be from 1 to {MOST_STREAMS}"
    if plan.kind in ON_DISKS:
        for disk_id in plan.disks:
            disk = state.disks.get(disk_id)
            if disk is None or disk.gone_since is not None:
                return f"{disk.name if disk else disk_id} is not there"
        return None if plan.disks else "there is no disk to read"
    if plan.kind == "iperf3":
        named = re.fullmatch(r"[\w:][\w.:%-]*", plan.server) and 0 < plan.port < 65536
        return None if named else "name the iperf3 server's host and port"
    if plan.kind not in ON_FILES or (plan.kind == "fio" and plan.preset not in FIO_PRESETS):
        return f"there is no such run as {plan.kind} {plan.preset}"
    if not plan.directory.startswith("/"):
        return "give the directory for the scratch files as a full path"
    if f"{plan.directory}/".startswith("/dev/"):
        return f"{plan.directory} is under /dev: baytop writes only to scratch files in a directory"
    return (
        None if plan.size_bytes >= plan.streams << 22 else "the size must be at least 4 MiB for each stream"
    )


def describe_elapsed(plan: StressPlan, seconds: float) -> str:
    """Making the files, and their last sync, come on top of the plan's time."""
    return format_duration(seconds) + (
        f" of {format_duration(plan.seconds)}" if seconds <= plan.seconds else ""
    )


def describe(state: State, plan: StressPlan) -> str:
    disks, length = loaded_disks(state, plan), format_duration(plan.seconds)
    names = listed([disk.title for disk in disks], 8)
    if plan.kind == "iperf3":
        return f"Send {counted(plan.streams, 'TCP stream')} to {plan.server} port {plan.port} with iperf3 for {length}."
    if plan.kind in ON_FILES:
        load = (
            f"fio's {FIO_WORDS.get(plan.preset)}" if plan.kind == "fio" else "writes of incompressible data"
        )
        layout = (
            f", after at most {format_duration(FIO_LAYOUT_SECONDS)} of making them"
            if plan.kind == "fio"
            else ""
        )
        return (
            f"Run {counted(plan.streams, 'stream')} of {load} on {format_bytes(plan.size_bytes)} of scratch files in "
            f"{plan.directory}{names and f' (on {names})'} for {length}{layout}. The files are then removed."
        )
    what = {
        "read": f"Read {names} at full speed, at the {plan.region} of each disk,",
        "seek": f"Read 4 KiB at a time from random places on {names}",
        "survey": f"Read {names}, each alone and then all together,",
        "blink": f"Blink the activity light of {names} with bursts of reads",
    }[plan.kind]
    return f"{what} for {length}. Nothing is written."


def warnings_for(state: State, plan: StressPlan) -> list[str]:
    disks = loaded_disks(state, plan)
    warnings = []
    anywhere = plan.kind in ON_FILES and not disks  # it is not known which disks hold the files
    for pool in state.pools.all:
        if not anywhere and not {disk.id for disk in disks} & set(pool.disks):
            continue
        scans = [progress.title for progress in pool.active_scans if progress.scan.kind != "scrub"]
        if pool.state != "ONLINE" or scans:
            facts = [
                f"{pool.name} is {pool.state}",
                *(f"a {scan} is running" for scan in scans[:1]),
                describe_margin(pool.margin),
            ]
            risk = (
                "This load will slow the repair, and can make a weak disk fail."
                if scans
                else "This load can make a weak disk fail."
            )
            warnings.append(f"{', '.join(filter(None, facts))}. {risk}")
    if asleep := [disk.name for disk in disks if disk.health == "asleep"]:
        warnings.append(f"This wakes {listed(asleep)}.")
    return warnings


def recording_warning(state: State, path: str) -> str | None:
    holder = state.facts.latest(Mounts).holder_of(path)
    names = {holder, *(disk.pool for disk in disks_under(state, path))}
    for pool in state.pools.all:
        if pool.name in names and any(
            progress.scan.kind in ("resilver", "rebuild") for progress in pool.active_scans
        ):
            return f"the recording is on {pool.name}, which is being rebuilt; if that pool stops, so does the recording"
    return None
