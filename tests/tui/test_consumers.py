from baytop.engine.samples.consumers import BusyClients, BusyDatasets
from baytop.engine.samples.session import SourceStatus
from baytop.engine.samples.system import Processes
from tests.support.busy_nas import LOAD, VOLUME, nas


def frames():
    """The load lasts from 70 s to 140 s."""
    machine = nas(SourceStatus("datasets", "ok"))
    changes = {70: LOAD, 140: (BusyDatasets(), Processes(), BusyClients())}
    return [machine.frame(None, *changes.get(second, ())) for second in range(200)]


async def test_a_replay_says_who_it_was_then(replay):
    async with replay(130, frames(), size=(80, 24)) as screen:
        await screen.press("u")
        assert screen.line_with(VOLUME, "40 MiB/s", "VM 100")
        assert screen.line_with("└ 192.0.2.7", "NFS client")
        await screen.press("}")
        assert VOLUME not in screen.text and "nobody is seen" in screen.text


async def test_the_view_opens_on_the_chosen_pool_or_disk(replay):
    async with replay(130, frames()) as screen:
        await screen.press("3", "u")
        assert screen.line_with("└ cp", "901", "alice")
        assert "backup/nightly" in screen.text and VOLUME not in screen.text
        await screen.press("tab")
        assert VOLUME in screen.text and "backup/nightly" not in screen.text
        await screen.press("escape")
        assert "3 Pools" in screen.text
        await screen.press("1", *["down"] * 5, "u")
        assert screen.line_with("dd", "903") and "tank" not in screen.text
