import asyncio
from dataclasses import replace

import pytest

from baytop.engine.protocol.commands import MuteFinding, StartStress
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.playback.recorded_session import AbsentHost, RecordedSession
from tests.support.hosts import Host, Site, nas, nfs_client, own_disk, serve_nfs
from tests.support.recordings import write_recording
from tests.support.screen import open_screen

TIE = "web's NFS writes on /mnt/vms take 210 ms: the cause is nas's log device nvme0n1 in tank"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    site, idle = Site(nas(), nfs_client("web")), Host("idle", [own_disk("idle", 0)])
    serve_nfs(site, 30)
    serve_nfs(site, 30, ms=210, log_ms=200)
    for _ in range(60):
        idle.step()
    folder = tmp_path_factory.mktemp("hosts")
    return {
        host.name: write_recording(folder / host.name, host.frames) for host in (idle, *reversed(site.hosts))
    }


def session_of(paths, kind=RecordedSession):
    session = kind({name: ReplayFeed(path) for name, path in paths.items()}, dict.fromkeys(paths, 0.0))
    session.judge_all()
    return session


def test_the_worst_host_is_first_and_enter_and_escape_lead_to_it_and_back(paths):
    async def drive():
        async with open_screen(session_of(paths)) as screen:
            names = [line.split()[2] for line in screen.text.splitlines() if "±" in line]
            assert names == ["nas", "web", "idle"]
            assert TIE in screen.text.splitlines()[1]
            await screen.press("enter")
            assert "baytop  nas" in screen.text
            assert "Latency" in screen.text
            await screen.press(")")
            assert screen.line_with("baytop  idle", "2 other hosts")
            assert "all is well: 1 disk" in screen.text
            assert "nvme0n1" not in screen.text
            await screen.press("escape")
            assert "3 of 3 answering" in screen.text

    asyncio.run(drive())


def test_findings_and_timeline_are_of_all_hosts_under_one_playhead(paths):
    async def drive():
        async with open_screen(session := session_of(paths)) as screen:
            await screen.press("9")
            assert "all hosts: 1 now, 0 over" in screen.text
            assert screen.line_with("hosts", "nas, web")
            await screen.press("enter")
            assert screen.line_with("NFS")
            assert TIE in screen.text
            await screen.press("home", "]", "]", "]")
            times = [feed.state.time for feed in session.feeds.values()]
            assert max(times) - min(times) < 1
            assert session.now - max(times) > 50
            assert TIE not in screen.text
            await screen.press("n")
            assert "finding 1 of 1: server_slow on nas" in screen.text

    asyncio.run(drive())


def test_a_host_that_never_answered_can_be_opened_and_is_not_called_well(paths):
    async def drive():
        session = RecordedSession({"down": AbsentHost(), "idle": ReplayFeed(paths["idle"])}, {})
        session.judge_all()
        async with open_screen(session, (80, 24)) as screen:
            assert "1 of 2 answering" in screen.text
            for key in ("enter", "1", "3", "7", "8", "[", "space", "9", "end", "H"):
                await screen.press(key)
                assert "baytop  down" in screen.text
                assert "all is well" not in screen.text.splitlines()[1]

    asyncio.run(drive())


class Acting(RecordedSession):
    """Passes for live, and notes what it is told."""

    sent = ()

    @property
    def playback(self):
        return replace(super().playback, live=True)

    def send(self, command):
        return self.send_to(self.target, command)

    def send_to(self, target, command):
        self.sent = (*self.sent, (target, command))


def test_a_stress_run_names_its_host_and_a_mute_reaches_each_host(paths):
    async def drive():
        async with open_screen(session := session_of(paths, Acting)) as screen:
            await screen.press("down", "enter", "x")
            assert "Stress run on web" in screen.text
            await screen.press("enter")
            assert "Stress run on web" in screen.text
            await screen.press("y")
            assert [(target, type(command)) for target, command in session.sent] == [("web", StartStress)]
            await screen.press("9", "M", "enter")
            assert set(session.sent[1:]) == {
                ("web", MuteFinding("nfs_slow:/mnt/vms")),
                ("nas", MuteFinding("slow_disk:nas-id4")),
            }

    asyncio.run(drive())


async def test_the_palette_finds_a_host_and_a_disk_of_another_host(paths):
    async with open_screen(session := session_of(paths), (100, 30)) as screen:
        await screen.press(":")
        await screen.type("idle")
        await screen.until("1 Latency")
        assert session.hosts.target == "idle"
        await screen.press(":")
        await screen.type("nvme0n1")
        await screen.until("╭ Disk")
        assert session.hosts.target == "nas" and screen.line_with("│ nvme0n1")
