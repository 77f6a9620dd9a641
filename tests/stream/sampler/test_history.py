import os
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.machine import Machine
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.baselines import Baselines
from baytop.engine.samples.disks import Mounts, ProbeMode
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.session import Notice
from baytop.stream.history.database import history_path, reading, writing
from baytop.stream.sampler import history
from baytop.stream.sampler.history import HistoryKeeper
from tests.stream.history.test_database import file_size_limit
from tests.support.recordings import read_frames, state_after, write_recording
from tests.support.simulation import Second, Simulation, make_disk

_HOURS_AGO = time.time() // 3600 * 3600 - 3 * 3600


class Baytop:
    """A simulated machine with a keeper, whose reads are run when it asks for them."""

    def __init__(self, *samples, role="recorder", start=_HOURS_AGO):
        self.simulation = Simulation([make_disk(0)], *samples)
        self.simulation.time = start
        self.keeper = HistoryKeeper(Machine(Settings(role=role)))
        self.keeper.machine.wake = lambda name: self.read()
        self.frames, self.problem, self._samples = [], None, []
        self.read()

    def read(self):
        try:
            for sample in self.keeper.read():
                self._samples.append(sample)
            self.problem = None
        except Unavailable as lack:
            self.problem = str(lack)

    def run(self, seconds, *samples, load=None):
        self._samples += samples
        for _ in range(seconds):
            waiting, self._samples = self._samples, []
            self.frames.append(self.simulation.frame(load, *waiting))
            self.simulation.state.apply(self.frames[-1])
            self.keeper.observe(self.simulation.state)
        return [found.summary for found in self.simulation.state.findings.active]


def watched_seconds():
    with reading(history_path()) as database:
        return database.execute("SELECT total(seconds) FROM hours").fetchone()[0]


def test_two_baytops_count_each_minute_once_and_miss_none(monkeypatch):
    monkeypatch.setattr(history, "_WRITE_EVERY_S", 0)
    recorder, monitor = Baytop(), Baytop(role="monitor", start=_HOURS_AGO + 0.5)
    for turn in range(10):
        for baytop in (recorder, monitor) if turn % 2 else (monitor, recorder):
            baytop.run(60)
    recorder.keeper.close()
    assert watched_seconds() == pytest.approx(599, abs=0.6)


def test_another_command_reads_it_and_writes_nothing():
    recorder = Baytop()
    recorder.run(5)
    recorder.keeper.close()
    command = Baytop(role="command", start=_HOURS_AGO + 100)
    command.run(100)
    command.keeper.close()
    assert watched_seconds() == 4
    assert command.simulation.state.facts.get(Baselines).of_disk("id0")


def test_what_a_full_disk_refuses_is_written_later():
    baytop = Baytop()
    with file_size_limit(1000):
        baytop.run(130)
    assert baytop.problem.startswith(f"cannot write {history_path()}")
    assert [entry.code for entry in baytop.simulation.state.log.entries] == ["history_failed"]
    baytop.run(50)
    assert (baytop.problem, watched_seconds()) == (None, 179)


def test_it_waits_while_the_disk_that_holds_it_sleeps():
    baytop = Baytop(Mounts((("/", "/dev/sda"),)))
    baytop.run(130, load={"id0": Second(mode=ProbeMode.ASLEEP)})
    assert not history_path().exists()
    baytop.run(50)
    assert watched_seconds() == 179


def test_the_end_of_a_finding_is_written_while_the_disk_that_holds_it_only_rests():
    baytop = Baytop(Mounts((("/", "/dev/sda"),)), Smart("id0", passed=True, pending=8))
    baytop.run(130)
    baytop.run(130, Smart("id0", passed=True, pending=0), load={"id0": Second(mode=ProbeMode.RESTING)})
    with reading(history_path()) as database:
        assert database.execute("SELECT kind, ended FROM findings").fetchall() == [("disk_health", 1)]


def test_a_history_of_a_newer_schema_is_told_of_and_is_a_blind_spot():
    with writing(history_path()) as database:
        database.execute("PRAGMA user_version = 99")
    told = []
    with pytest.raises(Broken, match="from a newer baytop"):
        for sample in HistoryKeeper(Machine(Settings(role="recorder"))).read():
            told.append(sample)
    assert ["update baytop" in each.message for each in told if isinstance(each, Notice)] == [True]


@pytest.mark.parametrize(
    "reading", [Smart("id0", pending=0), Smart("id0", passed=False), Smart("id0", power_on_hours=9)]
)
def test_it_remembers_which_disks_gave_smart_data(reading):
    def had_smart(*readings):
        return restarted(*readings).simulation.state.facts.get(Baselines).of_disk("id0").had_smart

    assert not had_smart(Smart("id0"), Smart("id0"))
    assert had_smart(Smart("id0"), Smart("id0"), reading, Smart("id0"))


def test_leaving_does_not_wait_for_a_write_that_hangs(monkeypatch):
    monkeypatch.setattr(history, "_EXIT_WAIT_S", 0.01)
    baytop, freed = Baytop(), threading.Event()
    monkeypatch.setattr(history, "store", lambda *_: freed.wait())
    baytop.run(5)
    writer = threading.Thread(target=baytop.read)
    baytop.keeper.machine.wake = lambda name: writer.start()
    baytop.keeper.close()
    assert writer.is_alive()
    freed.set()
    writer.join()


def restarted(first, *later):
    """Return the last of some runs, each of which begins with one SMART reading."""
    for number, smart in enumerate((first, *later)):
        baytop = Baytop(smart, start=_HOURS_AGO + 600 * number)
        baytop.run(15)
        baytop.keeper.close()
    return baytop


SOUND = Smart("id0", passed=True, reallocated=8, crc_errors=40)


@pytest.mark.parametrize("restarts", [1, 2])
@pytest.mark.parametrize(
    ("change", "summary"),
    [
        ({"reallocated": 11}, "sda shows damage: 11 reallocated sectors, 3 of them new"),
        ({"crc_errors": 45}, "the SATA link of sda is corrupting data in transit"),
    ],
)
def test_growth_across_restarts_is_one_finding_also_in_a_replay(tmp_path, restarts, change, summary):
    baytop = restarted(SOUND, *[replace(SOUND, **change)] * restarts)
    assert baytop.run(0) == [summary]
    recording = write_recording(tmp_path / "night", baytop.frames)
    os.unlink(history_path())
    assert [found.summary for found in state_after(read_frames(recording)).findings.active] == [summary]


def test_old_counts_that_stay_are_no_finding():
    assert restarted(SOUND, SOUND, SOUND).run(0) == []


def test_a_keeper_with_nothing_to_read_or_write_does_not_load_sqlite():
    script = """
import sys
import baytop.cli.main, baytop.stream.sampler.main
from baytop.collectors.machine import Machine
from baytop.engine.protocol.settings import Settings
from baytop.stream.sampler.history import HistoryKeeper
list(HistoryKeeper(Machine(Settings())).read())
sys.exit("sqlite3" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
