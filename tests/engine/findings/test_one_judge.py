"""The top line, a disk's health, the JSON, the metrics and the alerts agree, with the real rules."""

from dataclasses import replace

from baytop.cli.recordings.digests import digest_recording
from baytop.cli.reports.document import build_document
from baytop.engine.findings import catalog
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.kind import Kind, Tier
from baytop.engine.findings.rule import Rule
from baytop.engine.model.event_log import LogEntry
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import ProbeMode
from baytop.engine.samples.hardware import Smart, Temperature
from baytop.engine.samples.network import Bond, BondMember, Bonds
from baytop.engine.samples.pools import DamagedFiles, Pool, Pools, Vdev
from baytop.engine.samples.session import HostInfo, SourceStatus
from baytop.engine.text.headline import headline
from baytop.engine.text.prometheus import render_metrics
from baytop.stream.format.summary import Summary
from baytop.stream.recording.redact import Redactor
from tests.support.recordings import write_recording
from tests.support.simulation import START, Second, Simulation, make_disk


def machine(*samples, disks=3):
    simulation = Simulation([make_disk(number) for number in range(disks)], *samples)
    simulation.run(10)
    return simulation


def news(simulation, *samples, seconds=10):
    count = simulation.state.findings.change_count
    changes = simulation.run(seconds, None, *samples).findings.changes_since(count)
    return [(change.type, change.finding.severity, *change.finding.disks) for change in changes]


def degraded_mirror():
    mirror = Vdev("mirror-0", "DEGRADED", children=(Vdev("sda", "FAULTED"), Vdev("sdb", "ONLINE")))
    return Pools("zfs", (Pool("tank", "DEGRADED", "text", Vdev("tank", "DEGRADED", children=(mirror,))),))


def bond(*up):
    return Bonds((Bond("bond0", members=tuple(BondMember(f"eth{n}", state) for n, state in enumerate(up))),))


def test_a_warning_that_turns_critical_is_announced():
    simulation = machine(Smart("id0", passed=True, pending=1))
    assert news(simulation, Smart("id0", passed=False, pending=1)) == [("escalated", "critical", "id0")]


def test_a_pool_with_no_redundancy_is_announced_and_comes_before_a_warm_disk():
    simulation = machine(Temperature("id2", 56))
    assert news(simulation, degraded_mirror()) == [("raised", "critical", "id0")]
    level, text = headline(simulation.state)
    assert level == "critical" and "tank" in text and text.endswith("(+1 more)")


def test_a_faulted_member_is_not_ok_anywhere():
    state = machine(degraded_mirror()).state
    assert [disk["state"] for disk in build_document(state)["disks"]] == ["failed", "ok", "ok"]
    assert 'name="sda",bay="",pool="tank",state="failed"} 1' in render_metrics(state)


def test_a_failing_disk_is_not_cured_by_silence_or_by_vanishing():
    for vanishes in (False, True):
        simulation = machine(Smart("id0", passed=False))
        simulation.disks[0] = replace(simulation.disks[0], present=not vanishes)
        news(simulation, Smart("id0", problem="smartctl printed no JSON"), seconds=120)
        (found,) = simulation.state.findings.active
        assert (found.kind, found.severity, found.end) == ("disk_health", "critical", None)


def test_a_second_hot_disk_is_announced():
    simulation = machine(Temperature("id0", 56))
    assert news(simulation, Temperature("id1", 75)) == [("raised", "critical", "id1")]


def test_many_hot_disks_are_one_fault_of_the_cooling():
    (found,) = machine(*(Temperature(f"id{number}", 58) for number in range(9)), disks=9).state.findings.all
    assert (found.subject, len(found.disks)) == ("cooling", 9)


def test_a_finding_is_remembered_at_its_worst():
    simulation = machine(bond(False, False))
    news(simulation, bond(True, False))
    news(simulation, bond(True, True))
    assert [(found.severity, found.status) for found in simulation.state.findings.all] == [
        ("critical", "resolved")
    ]


class Faulty(Rule):
    kinds = (Kind("faulty", Tier.HOST),)

    def evaluate(self, model):
        raise KeyError("sda")


def test_a_rule_that_raises_stops_no_other_and_is_a_broken_source(monkeypatch):
    monkeypatch.setattr(catalog, "RULES", (Faulty, *catalog.RULES))
    simulation = machine()
    assert headline(simulation.state) == ("unknown", "rule faulty: failed: KeyError: 'sda'")
    assert [(source.name, source.broken) for source in simulation.state.sources] == [("rule faulty", True)]
    assert news(simulation, Smart("id1", passed=False)) == [("raised", "critical", "id1")]


def test_a_report_keeps_every_finding(tmp_path):
    frames = [Frame(START, START, [HostInfo("nas", interval=60.0)])]
    for number in range(600):
        down = Bonds((Bond(f"bond{number}", members=(BondMember("eth0", False),)),))
        frames.append(Frame(START + 60 * (number + 1), START + 60 * (number + 1), [down]))
    digest = digest_recording(write_recording(tmp_path / "night", frames))
    assert len(digest.state.findings.all) == 600


def test_a_released_summary_is_redacted_without_losing_words():
    evidence = ("sdcj (serial USB0) came back as sdl", "sdb: MG07, serial ZA 1234, in tank")
    appeared = LogEntry(START, START, "disks", "sdz appeared: WD40 WX99")
    old = Summary(
        START,
        START + 60,
        START + 60,
        {},
        (appeared,),
        (Finding("usb_dropout", "1", "warning", "", evidence),),
    )
    summary = Summary.from_chunk(old.to_chunk())
    redacted = Redactor([], [summary]).redact_summary(summary)
    assert redacted.log[0].message == "sdz appeared: WD40 SERIAL001"
    assert redacted.findings[0].evidence == (
        "sdcj (serial SERIAL002) came back as sdl",
        "sdb: MG07, serial SERIAL003, in tank",
    )


def test_a_usb_disk_that_is_slow_after_a_dropout_is_named():
    disks = [make_disk(0, transport="usb", mounts=("/backup",)), *(make_disk(number) for number in (1, 2, 3))]
    simulation = Simulation(disks)
    simulation.run(30)
    for present in (False, True):
        simulation.disks[0] = replace(disks[0], present=present)
        simulation.run(5)
    findings = simulation.run(90, {"id0": Second(probe_ms=900)}).findings
    assert {found.kind for found in findings.active} == {"usb_dropout", "slow_disk"}


def test_all_is_not_well_of_what_cannot_be_read():
    denied = Second(mode=ProbeMode.DENIED)
    assert headline(machine(disks=1).run(2, {"id0": denied})) == (
        "unknown",
        "1 disk, not readable: run as root",
    )
    assert headline(machine().run(2, {"id0": denied})).text == "3 disks, 1 not readable: run as root"
    broken = SourceStatus("zpool", "unavailable", "it aborted", broken=True)
    assert headline(machine(broken).state) == ("unknown", "zpool: it aborted")
    assert headline(machine(replace(broken, broken=False)).state) == ("ok", "all is well: 3 disks")


def test_the_names_of_damaged_files_are_redacted():
    frames = [Frame(START, START, [DamagedFiles("tank", ("/tank/tax/2026 (final).pdf",), 1)])]
    redactor = Redactor(frames)
    assert next(redactor.redact(frames)).samples == [DamagedFiles("tank", ("FILE001",), 1)]
