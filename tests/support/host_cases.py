"""Cases about the host and its file systems: a machine, its log, and its error counters."""

from baytop.collectors.kernel_lines.bursts import fold
from baytop.collectors.kernel_lines.tables import FREEBSD
from baytop.collectors.linux.error_counters import EccSource, FileSystemSource, PcieErrorSource
from baytop.engine.samples.base import Frame
from baytop.engine.state import State
from tests.support.cases import examine
from tests.support.kernel_lines import read_lines

COUNTERS = (EccSource, PcieErrorSource, FileSystemSource)
DAY_S = 86400


def look(rig, tree, *lines):
    """The state of a machine that has logged these lines a moment ago."""
    tree.log(*lines)
    return examine(rig, *COUNTERS)


def only(state):
    assert len(state.findings.active) == 1, [found.summary for found in state.findings.active]
    (found,) = state.findings.active
    assert not state.findings.suspected
    return found


def figures(found):
    return {line.name: line.value for line in found.measurements}


def later(state, seconds):
    """The same state after a quiet time."""
    for step in (seconds, *[1] * 10):
        state.apply(Frame(state.time + step, state.wall + step))
    return state


def from_lines(table, *bursts, dated=True):
    """The state after some messages, given as their age in seconds and their lines, on a machine with no disks."""
    now, lines, state = 1e9, [], State()
    for age, *messages in bursts:
        for line in read_lines(table, messages):
            line.time = now - age
            lines.append((line, ()))
    state.apply(Frame(now, now, list(fold(lines, 0, dated)[0])))
    return later(state, 1)


def on_freebsd(*lines):
    return from_lines(FREEBSD, (0, *lines), dated=False)


def log_at_boot(tree, *lines):
    tree.write("/dev/kmsg", "\n".join(f"3,0,2000000,-;{line}" for line in lines))
