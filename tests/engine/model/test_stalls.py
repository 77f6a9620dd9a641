import pytest

from baytop.engine.model.stalls.incident import MOST_INCIDENTS, Incidents, Stall, StallIncident
from baytop.engine.samples.disks import ProbeMode
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.system import Pressure, Process, Processes
from baytop.engine.text.stalls import describe_companions, describe_stalls
from tests.support.simulation import START, Second
from tests.support.stalling import LOADS, Stalling


@pytest.mark.parametrize(("probe_ms", "count"), [(240, 0), (260, 1)])
def test_a_wait_of_over_250_ms_is_an_incident(probe_ms, count):
    machine = Stalling().until(30).until(31, {"id1": Second(probe_ms=probe_ms)}).until(35)
    assert [incident.stalls[0].ms for incident in machine.incidents] == [probe_ms] * count


@pytest.mark.parametrize("load", LOADS)
def test_a_freeze_is_one_incident_however_many_frames_it_spans(load):
    (incident,) = Stalling(load=LOADS[load]).freeze([30.1], 3.2).until(45).incidents
    (stall,) = incident.stalls
    assert (stall.disk, stall.grade) == ("id1", "freeze")
    assert stall.end - START == pytest.approx(33.3, abs=0.5) and 2500 < stall.ms < 3500


def test_an_incident_has_what_else_happened_even_if_the_news_comes_late():
    machine = Stalling().freeze([30.1], 1.8, "id0", "id1").stall_pings([31])
    machine.samples[20] += [KernelLine(START + 20, "long before", "ata_error")]
    machine.samples[29] += [Pressure.from_rows(START + 30, {"io": [0, 0], "cpu": [0, -1]})]
    machine.samples[30] += [Pressure.from_rows(START + 31, {"io": [0, 0], "cpu": [600, -1]})]
    machine.samples[31] += [Processes(1, (Process(77, "rsync", write_bytes=1 << 24),))]
    machine.samples[35] += [KernelLine(START + 30.5, "ata2: hard resetting link", "ata_reset")]
    (incident,) = machine.until(45).incidents
    assert describe_stalls(machine.state, incident) == "sda 1.5 s and sdb 1.5 s; pings to vm 930 ms"
    assert set(describe_companions(incident).split("; ")) == {
        "kernel: ata2: hard resetting link",
        "tasks waited for a CPU 60% of the time",
        "rsync (pid 77) writes 16 MiB/s",
    }


@pytest.mark.parametrize("mode", [ProbeMode.ASLEEP, ProbeMode.RESTING])
def test_a_spin_up_is_no_stall(mode):
    machine = Stalling().until(30).until(35, {"id1": Second(mode=mode)}).freeze([35], 9)
    assert machine.until(50).incidents == []


@pytest.mark.parametrize(
    "work",
    [
        Second(probe_ms=700, reads=160, request_bytes=8192, await_ms=400, busy_ms=1000),
        Second(probe_ms=900, writes=170, request_bytes=1 << 20, await_ms=60, busy_ms=1000),
    ],
    ids=["a deep queue", "a read behind streaming writes"],
)
def test_honest_work_is_no_stall(work):
    assert Stalling().until(30).until(60, {"id1": work}).until(65).incidents == []


def test_flushing_a_burst_of_writes_is_no_stall():
    burst = Second(writes=120, request_bytes=1 << 20, await_ms=5, busy_ms=400)
    machine = Stalling().until(30).until(31, {"id1": burst}).until(32, {"id1": Second(probe_ms=450)})
    assert machine.until(36).incidents == []


def test_the_oldest_incidents_make_room():
    incidents = Incidents()
    for time in range(MOST_INCIDENTS + 5):
        incidents.put(StallIncident(time, (Stall(time - 1, time, 900, "id0"),)))
    assert (incidents.all[0].time, incidents.forgotten) == (5, 5)
    assert incidents.take_changed() == tuple(incidents.all) and incidents.take_changed() == ()
