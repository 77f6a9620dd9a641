"""Stand-in machines that are read by the real sources and judged by the real rules."""

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.diskstats import Diskstats
from baytop.collectors.linux.kernel_log import KernelLog
from baytop.collectors.linux.topology import ControllerSource

_FRAMES = 10


def examine(rig, *sources, **settings):
    """The state of the `tree` fixture's machine after a short look at its disks, its log and these sources."""
    watch = rig(LinuxDisks, Diskstats, ControllerSource, KernelLog, *sources, **settings)
    for _ in range(_FRAMES):
        watch.step()
    return watch.state


def warnings(state):
    """Each warning or worse that is shown, as its kind and the names of its disks."""
    return [
        (found.kind, *(state.disks.get(disk).name for disk in found.disks))
        for found in state.findings.active
        if found.severity != "info"
    ]


def words(found):
    return " ".join([found.summary, *found.evidence, found.advice, found.command])
