import pytest

from baytop.cli.arguments import Options
from baytop.cli.commands import demo


@pytest.mark.parametrize(
    ("name", "story"),
    [
        ("bad-disk", ["disk_health: sdt shows damage", "disk_missing: sdu has vanished"]),
        ("usb-crash", ["usb_dropout: sdr and sds dropped off USB", "pool backup is SUSPENDED"]),
        ("stalls", ["recurring_stall: loop0 stalls every 45 s", "recurring_stall: loop1 stalls every 45 s"]),
        ("sync-writes", ["pool_slow: vault is slow", "it has no log device"]),
        ("two-hosts", ["server_slow: HOST001's NFS writes", "HOST002's log device nvme0n1 in tank"]),
    ],
)
def test_a_demo_tells_its_story(name, story, capfd):
    assert demo.run(Options(name=name)) == 0
    printed = capfd.readouterr().out
    assert [words for words in story if words not in printed] == []
