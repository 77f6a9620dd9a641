import json

import pytest

from baytop.collectors.errors import Broken, NeedsRoot
from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.diskstats import Diskstats
from baytop.collectors.probes.source import ProbeSource
from baytop.collectors.smart.parsing import parse_smartctl
from baytop.collectors.smart.readings import SmartReadings
from baytop.collectors.smart.smartctl import Question, Smartctl
from baytop.collectors.smart.source import SmartSource
from baytop.engine.findings.analysis.smart_signs import Grade, SmartLimits, signs_in
from baytop.engine.samples.baselines import Baselines, DiskPast
from baytop.engine.samples.disks import Disk, DiskPath, DiskPower, ProbeMode, SmartPoll
from baytop.engine.samples.hardware import Smart
from tests.support.smartctl_json import PASSED, ata, attribute, saying
from tests.support.waiting import wait_for

AHCI = "pci0000:00/0000:00:17.0/ata1"
FAILING = ata(
    attribute(197, "Current_Pending_Sector", 3), smart_status={"passed": False}, temperature={"current": 38}
)


def echo(answer):
    return f"echo '{json.dumps(answer)}'"


def smart_of(watch, disk_id):
    return watch.state.facts.get(Smart, disk_id) or Smart(disk_id)


def test_disks_are_asked_once_and_without_waking_them(rig, tree, programs):
    tree.add_disk("sda", "SATA", parent=AHCI)
    tree.add_usb_disk("sdb", "USB")
    tree.write(f"{tree.add_disk('sdc', 'SUSPENDED')}/power/runtime_status", "suspended")
    programs.add("smartctl", f"{echo(FAILING)}; exit 72")
    watch = rig(LinuxDisks, SmartSource)
    watch.step_until(
        lambda state: len(state.facts.all(DiskPower)) == 3 and watch.disk("sda").temperature_c == 38
    )
    watch.step()
    assert watch.state.facts.get(DiskPower, "SUSPENDED").state == "asleep"
    assert sorted(programs.calls("smartctl")) == [
        f"--json -n standby,3 -d sat -i -H -A -l error -l selftest -l devstat,7 {tree.root}/dev/sda",
        f"--json -n standby,3 -i -H -A -l error -l selftest {tree.root}/dev/sdb",
    ]
    started, ended = (poll for poll in watch.of(SmartPoll) if poll.disk == "SATA")
    assert (started.ended, started.began) == (None, ended.began)
    assert ended.began <= ended.ended <= watch.state.time


def test_nineteen_stuck_calls_hold_up_no_other_disk_and_are_not_repeated(rig, tree, programs, monkeypatch):
    monkeypatch.setattr("baytop.collectors.smart.source._LOSES_TURN_AFTER_S", 0.1)
    monkeypatch.setattr("baytop.collectors.smart.source._STUCK_AFTER_S", 0.1)
    for letter in "abcdefghijklmnopqrst":
        tree.add_disk(f"sd{letter}", letter)
    programs.add("smartctl", f'case "$*" in *sdt) {echo(PASSED)} ;; *) exec sleep 600 ;; esac')
    watch = rig(LinuxDisks, SmartSource, smart_interval=0)
    watch.step_until(lambda _: smart_of(watch, "t").passed and len(programs.calls("smartctl")) > 24)
    assert sum(not call.endswith("sdt") for call in programs.calls("smartctl")) <= 19
    with pytest.raises(Broken, match="smartctl has not answered for sda, sdb"):
        list(watch.sources[SmartSource].read())


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("kill -SEGV $$", "smartctl gave no JSON: exit status -11"),
        ("exec yes", "smartctl printed more than 1 MiB, and was stopped"),
        (echo(saying("Read Device Identity failed")), "Read Device Identity failed"),
    ],
)
def test_a_failed_question_keeps_the_last_reading_and_breaks_the_source(rig, tree, programs, script, reason):
    tree.add_disk("sda", "A")
    programs.add("smartctl", echo(FAILING))
    watch = rig(LinuxDisks, SmartSource, smart_interval=0)
    watch.step_until(lambda _: smart_of(watch, "A").pending)
    programs.add("smartctl", script)
    watch.step_until(lambda _: smart_of(watch, "A").problem == reason)
    assert (smart_of(watch, "A").passed, smart_of(watch, "A").pending) == (False, 3)
    with pytest.raises(Broken, match=f"sda: {reason}"):
        list(watch.sources[SmartSource].read())
    programs.add("smartctl", echo(ata(attribute(197, "Current_Pending_Sector", 0))))
    watch.step_until(lambda _: smart_of(watch, "A").pending == 0 and not watch.lacks)
    assert (smart_of(watch, "A").passed, smart_of(watch, "A").problem) == (True, "")


def test_a_refusal_is_told_from_a_disk_without_smart(rig, tree, programs):
    tree.add_disk("sda", "A")
    programs.add("smartctl", echo(saying("Unknown USB bridge")))
    watch = rig(LinuxDisks, SmartSource, smart_interval=0)
    watch.step_until(lambda _: watch.sources[SmartSource].detail == "no SMART data from sda")
    programs.add("smartctl", echo(saying("Smartctl open device: /dev/sda failed: Permission denied")))
    watch.step_until(lambda _: watch.lacks)
    with pytest.raises(NeedsRoot):
        list(watch.sources[SmartSource].read())


def test_sleep_is_a_failed_question_and_is_skipped_for_a_disk_that_spins(rig, tree, programs):
    tree.add_disk("sda", "A", rotating=True, parent=AHCI)
    asleep = echo(saying("Device is in SLEEP mode, exit(3)"))
    programs.add("smartctl", f'case "$*" in *standby*) {asleep} ;; *) {echo(FAILING)} ;; esac')
    watch = rig(LinuxDisks, Diskstats, SmartSource)
    watch.step_until(lambda _: "power state" in smart_of(watch, "A").problem)
    assert (watch.state.facts.get(DiskPower, "A").state, len(programs.calls("smartctl"))) == ("unknown", 1)
    tree.count_io("sda", writes=5)
    watch.step_until(lambda _: smart_of(watch, "A").pending == 3)


@pytest.mark.parametrize("version", [[7, 1], [7, 2]])
def test_an_old_smartctl_is_kept_from_a_sas_disk_that_may_sleep(rig, tree, programs, version):
    tree.add_disk("sda", "A", rotating=True)
    programs.add("smartctl", echo({"smartctl": {"version": version}, **PASSED}))
    watch = rig(LinuxDisks, Diskstats, SmartSource, ProbeSource)
    watch.step_until(lambda state: state.facts.get(Smart, "A"))
    if version == [7, 1]:
        watch.step()
        assert programs.calls("smartctl") == ["--json --version"]
        assert watch.disk("sda").probe_mode == ProbeMode.AWAITING_POWER_STATE
        tree.count_io("sda", writes=5)
        watch.step_until(lambda _: smart_of(watch, "A").passed)
    assert smart_of(watch, "A").passed


def test_an_answer_goes_to_the_disk_whose_serial_it_bears(rig, tree, programs):
    tree.add_disk("sda", "A")
    tree.add_disk("sdb", "B")
    tree.add_usb_disk("sdc", "BRIDGE")
    answers = {"sda": FAILING | {"serial_number": "B"}, "sdc": PASSED | {"serial_number": "BEHIND"}}
    branches = " ".join(f"*{name}) {echo(answer)} ;;" for name, answer in answers.items())
    programs.add("smartctl", f'case "$*" in {branches} *) exec sleep 600 ;; esac')
    watch = rig(LinuxDisks, SmartSource)
    watch.step_until(lambda state: len(state.facts.all(Smart)) == 3)
    assert [smart_of(watch, disk).passed for disk in ("A", "B", "BRIDGE")] == [None, False, True]


def test_an_nvd_disk_is_found_by_its_serial(rig, tree, programs):
    for number in range(3):
        tree.write(f"/dev/nvme{number}", "")
    programs.add("smartctl", """for last; do :; done; printf '{"serial_number": "S%s"}' "${last##*nvme}" """)
    smartctl = Smartctl(rig().machine)

    def ask(serial):
        disk = Disk(serial, "nvd1", serial=serial, transport="nvme", paths=(DiskPath("nvd1"),))
        return smartctl.ask(Question(disk, True, False, False))

    assert [ask("S0").serial, ask("S0").serial] == ["S0", "S0"]
    assert [call[-5:] for call in programs.calls("smartctl")] == ["nvme1", "nvme0", "nvme0"]
    assert ask("S9").smart.problem == "no NVMe controller bears its serial"


def test_a_round_takes_one_look_at_the_disks(rig, tree, programs, monkeypatch):
    for number in range(12):
        tree.add_disk(f"sd{number}", f"S{number}")
    programs.add("smartctl", "")
    asked = []

    def answer(_, question):
        asked.append(question.disk.id)
        return parse_smartctl(question.disk.id, json.dumps(PASSED))

    monkeypatch.setattr(Smartctl, "ask", answer)
    watch = rig(LinuxDisks, SmartSource)
    watch.step()
    wait_for(lambda: len(watch.machine.latest_facts.all(Smart)) == 12 and "smart" in watch.woken)
    assert len(asked) == 12
    assert watch.woken.count("smart") <= 3


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("Smartctl open device: /dev/sdc failed: INQUIRY failed", "failed"),
        ("Smartctl open device: /dev/sdc failed: Permission denied", "denied"),
        ("Smartctl open device: /dev/sdc failed: a RAID card, try '-d megaraid,N'", "no_smart"),
    ],
)
def test_a_failed_open_is_not_a_lack_of_smart(message, outcome):
    assert parse_smartctl("A", json.dumps(saying(message))).outcome == outcome


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_disk_that_gave_data_in_an_earlier_run_must_still(rig, tree, programs, monkeypatch, is_installed):
    tree.add_usb_disk("sda", "A")
    programs.add("smartctl", echo(saying("Unknown USB bridge")))
    watch = rig(LinuxDisks, SmartSource)
    if not is_installed:
        monkeypatch.setattr(watch.machine.programs, "find", lambda program: None)
    source = watch.sources[SmartSource]
    watch.step_until(lambda _: source.detail or watch.lacks.get("smart"))
    watch.emit(Baselines((DiskPast("A", 0, had_smart=True),)))
    watch.step()
    with pytest.raises(Broken):
        list(source.read())


def test_a_failed_self_test_that_only_the_exit_status_tells_of(rig, programs):
    readings = SmartReadings(rig().machine)

    def signs(exit_status, with_log):
        programs.add("smartctl", echo(PASSED | {"smartctl": {"exit_status": exit_status}}))
        samples = readings.take(Question(Disk("A", "sda", transport="sas"), True, with_log, True))
        (smart,) = (sample for sample in samples if isinstance(sample, Smart))
        return [sign.harm for sign in signs_in(smart, smart, None, SmartLimits(100, 100, 95))]

    assert [signs(128, True), signs(0, False), signs(4, True), signs(0, True)] == [[Grade.DAMAGED]] * 3 + [[]]
