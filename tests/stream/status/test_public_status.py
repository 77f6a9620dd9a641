"""What other users can learn from root's files."""

import json
import os
import stat
import time
from dataclasses import fields, replace

import pytest

from baytop.cli.reports.plugin import CheckResult
from baytop.collectors.machine import Machine
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.findings.catalog import KINDS
from baytop.engine.findings.finding import Evidence, Finding
from baytop.engine.protocol.commands import MuteFinding
from baytop.engine.protocol.serialize import to_plain
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.samples.pools import DamagedFiles
from baytop.engine.samples.session import RecordingStatus, SourceStatus
from baytop.stream.alerts.ledger import is_among
from baytop.stream.alerts.store import LedgerStore
from baytop.stream.sampler import metrics_file
from baytop.stream.sampler.mutes import mutes_path
from baytop.stream.status import runtime_folder
from baytop.stream.status.public_status import public_status
from baytop.stream.status.recorders import Recorders
from baytop.stream.status.status import Status, running_statuses
from baytop.stream.status.status_file import StatusFile
from tests.support.watcher import Inbox, Watcher
from tests.support.zpool_text import install_zpool, status

HOT = "hot_disk:MARKER-A"


@pytest.fixture
def recorder(tree, programs, monkeypatch):
    """Root's, with a hot disk and a damaged file."""
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    for module in ("status.runtime_folder", "status.status_line", "alerts.store"):
        monkeypatch.setattr(f"baytop.stream.{module}.is_owned_by", lambda *_: True)
    tree.add_disk("sda", "MARKER-A", rotating=True)
    tree.add_disk("sdb", "MARKER-B", rotating=True)
    text = status("mirror-0 ONLINE 0 0 0\n  sda ONLINE 0 0 0\n  sdb ONLINE 0 0 0")
    install_zpool(programs, text.replace("No known data errors", "1 data errors, use '-v' for a list"))
    Inbox(programs)
    watcher = Watcher(tree, ZpoolSource, StatusFile, role="recorder", disks=("MARKER-*",))
    watcher.heat(sda=60, sdb=30)
    watcher.emit(DamagedFiles("tank", count=1, paths=("/tank/MARKER.pdf",)))
    watcher.emit(RecordingStatus("/MARKER", problem="cannot write to /MARKER"))
    watcher.run()
    yield watcher
    watcher.close()


def public_of(recorder):
    return public_status(recorder.state, Status.of(recorder.state, recorder.machine.settings))


def test_no_file_that_others_can_read_holds_a_marker(tree, recorder, private_home):
    recorder.send(MuteFinding(HOT))
    recorder.run()
    paths = [*runtime_folder.runtime_folder(str(tree.root)).iterdir(), *private_home.rglob("*.json")]
    marked = {path for path in paths if "MARKER" in path.read_text()}
    public = {path for path in paths if path.stat().st_mode & 0o044}
    assert mutes_path() in marked and len(public) >= 2 and not marked & public
    (own,) = running_statuses(str(tree.root))
    assert own.findings[0].summary == "tank has damaged files: /tank/MARKER.pdf"


@pytest.mark.parametrize("kind", KINDS)
def test_no_text_of_any_finding_or_source_is_made_public(recorder, kind):
    texts = {field.name: "MARKER" for field in fields(Finding) if field.default == ""}
    found = Finding(kind, "MARKER", "warning", "MARKER", ("MARKER",), disks=("MARKER-A", "MARKER"))
    found = replace(found, **texts | {"subject_type": "target"}, measurements=(Evidence("MARKER", "n", 1),))
    recorder.emit(SourceStatus("kernel log", "unavailable", "MARKER", broken=True))
    state = recorder.step()
    state.findings.active = state.findings.suspected = [
        replace(found, explains=("MARKER",), serials=("MARKER",))
    ]
    assert "MARKER" not in json.dumps(to_plain(public_of(recorder)))


def test_another_user_gets_the_same_verdict_with_the_disks_names(recorder):
    public = public_of(recorder)
    verdict = CheckResult.of([public], ConfigMutes())
    assert verdict.summary == "data_errors on tank (+1 more); the recording is not being written"
    assert (verdict.state, public.line.level) == ("critical", "critical")
    assert [found.id for found in verdict.findings] == ["data_errors:tank", "hot_disk:sda"]
    for mutes in (ConfigMutes(subjects=("MARKER-A",)), ConfigMutes(findings=(HOT,))):
        assert [found.muted for found in CheckResult.of([public], mutes).findings] == [False, True]


def test_another_user_can_still_ask_about_some_disks(recorder):
    recorders = Recorders((replace(public_of(recorder), fresh_until=time.monotonic() + 600),))
    assert recorders.instead_of_a_look(("MARKER-*",)) and not recorders.instead_of_a_look(("sda",))
    own = Status("nas", 0.0, disks=("MARKER-A",), selection=("sda",), disk_names={"MARKER-A": "sda"})
    assert [found.id for found in CheckResult.of(recorders.beside(own), ConfigMutes()).findings] == [HOT]


def test_another_user_can_tell_what_root_has_alerted(tree, recorder, monkeypatch):
    with LedgerStore(str(tree.root), ("notify",)).opened() as ledger:
        alert = ledger.entries[HOT].alert
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    told = LedgerStore(str(tree.root), ("notify",)).told_by_root()
    worse = replace(alert, finding=replace(alert.finding, severity="critical"))
    with_a_loss = replace(alert, finding=replace(alert.finding, losses=("pool_degraded:MARKER-B",)))
    assert [is_among(told, each) for each in (alert, worse, with_a_loss)] == [True, False, False]


@pytest.mark.parametrize(
    ("of_folder", "exporter", "of_file"),
    [((0, 0), 103, (103, 0)), ((0, 50), None, (0, 50)), ((60, 0), 103, (60, 0)), ((0, 0), None, (0, 0))],
)
def test_the_metrics_are_for_the_exporter_alone(
    recorder, tmp_path, monkeypatch, of_folder, exporter, of_file
):
    path, owners, told, real_stat = tmp_path / "baytop.prom", [], [], os.stat
    folder = os.stat_result((0, 0, 0, 0, *of_folder, 0, 0, 0, 0))
    monkeypatch.setattr(os, "stat", lambda at, **how: folder if at == str(tmp_path) else real_stat(at, **how))
    monkeypatch.setattr(os, "fchown", lambda _, *owner: owners.append(owner))
    monkeypatch.setattr(metrics_file, "_exporter_user", lambda: exporter)
    source = metrics_file.MetricsFile(Machine(Settings(metrics_file=str(path))))
    source.machine.emit = told.append
    source.observe(recorder.state)
    source.read()
    assert (stat.S_IMODE(path.stat().st_mode), owners, bool(told)) == (0o640, [of_file], of_file == (0, 0))
    assert 'disk="MARKER-A"' in path.read_text()
