from pathlib import Path

from baytop.collectors.cpu_backoff import CpuBackoff
from baytop.engine.state import State
from baytop.stream.recording.reader import Recording

PROJECT = Path(__file__).parents[2]


def sparing_in(recording_path):
    """For each frame: the seconds since the start, whether a scan runs, and whether baytop would spare the CPUs."""
    state, sparing = State(), CpuBackoff()
    with Recording(str(PROJECT / recording_path)) as recording:
        for frame in recording.frames():
            state.apply(frame)
            sparing.observe(state)
            yield (
                state.time - state.started,
                any(pool.active_scans for pool in state.pools.all),
                sparing.is_on,
            )


def test_a_resilver_that_is_short_of_cpu_time_is_spared_and_nothing_else():
    frames = list(sparing_in("tests/engine/model/scan_limits/recordings/cpu.baytop"))
    spared = [(seconds, is_scanning) for seconds, is_scanning, is_on in frames if is_on]
    assert len(spared) > 10
    assert all(seconds > 20 and is_scanning for seconds, is_scanning in spared)


def test_load_with_no_scan_is_not_spared():
    assert {is_on for _, _, is_on in sparing_in("cli/demos/smr.baytop")} == {False}
