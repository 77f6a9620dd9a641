"""A sampler that watches the stand-in server while things happen to it."""

from dataclasses import replace

import pytest

from baytop.engine.protocol.settings import Settings
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.transport.local import Link
from tests.support.freebsd_box import BoxDisk
from tests.support.waiting import wait_for


@pytest.fixture
def watch(box):
    """Starts the sampler. What it returns waits for a condition on the state, and gives its value."""
    feeds = []

    def watch(**settings):
        feeds.append(
            LiveFeed(Link(Settings(interval=0.1, root=str(box.root), platform="freebsd", **settings)))
        )

        def until(condition):
            return wait_for(lambda: (feeds[-1].poll(), condition(feeds[-1].newest))[1], 30)

        until(lambda state: state.source("kernel log") and all(disk.io for disk in state.disks))
        return until

    yield watch
    for feed in feeds:
        feed.close()


def test_raw_disks_are_probed(box, watch):
    box.plug(BoxDisk("da0", "mpr0", 8, "SER0"))
    assert 0 < watch()(lambda state: state.disks.get("SER0").probe_ms) < 30_000


def test_counters_become_totals_and_a_silent_disk_is_hung(box, watch):
    box.plug(disk := BoxDisk("da0", "mpr0", 8, "SER0"))
    until = watch(probe=False)
    disk.counters.operations[2], disk.counters.bytes[2] = 100, 100 << 20
    disk.counters.duration[2].seconds = 2
    disk.counters.start_count, disk.counters.end_count = 103, 100
    box.publish_counters()
    state = until(lambda state: state.disks.get("SER0").health == "hung" and state)
    seen = state.disks.get("SER0")
    assert (seen.io_totals.write_bytes, seen.io_totals.wait_ms, seen.in_flight) == (100 << 20, 2000, 3)


def test_a_usb_disk_is_followed_through_its_dropout(box, watch):
    tree = {"umass.0": "uhub1", "uhub.1": "uhub0", "uhub.0": "usbus0", "usbus.0": "xhci0"}
    box.set({f"dev.{device}.%parent": parent for device, parent in tree.items()})
    box.set({"dev.umass.0.%location": "bus=0 hubaddr=2 port=3 devaddr=4", "dev.uhub.1.%location": "port=2"})
    box.programs.printing(
        "usbconfig", "ugen0.4: <ACME Dock> at usbus0, cfg=0 md=HOST spd=SUPER (5.0Gbps) pwr=ON (2mA)\n"
    )
    box.plug(BoxDisk("da0", "mpr0", 8, "SER0"), BoxDisk("da1", "umass0", 0, "USB1"))
    box.add_pool("backup", [["da1"]])
    until = watch()
    until(lambda state: state.disks.get("USB1").pool and state.hardware.usb)

    box.log("umass0: at uhub1, port 3, addr 4 (disconnected)")
    dropped = box.unplug("da1")
    box.tell_devd(
        '!system=USB subsystem=DEVICE type=DETACH ugen=ugen0.4 vendor=0x152d product=0x0578 sernum="a b"',
        "!system=GEOM subsystem=DEV type=DESTROY cdev=da1",
    )
    until(lambda state: state.disks.get("USB1").health == "gone")
    until(lambda state: any(entry.code == "usb_disconnect" for entry in state.log.entries))
    box.plug(replace(dropped, name="da2"))
    box.tell_devd("!system=GEOM subsystem=DEV type=CREATE cdev=da2")

    (finding,) = until(lambda state: [it for it in state.findings.active if "as da2" in it.summary])
    assert (finding.kind, finding.disks) == ("usb_dropout", ("USB1",))
    assert "connection: hub 0-2, umass, 5 Gb" in "\n".join(finding.evidence)
    assert "xhci0" in "\n".join(finding.evidence)
    assert "usb ugen0.4 (152d:0578) unplugged" in until(
        lambda state: [it.message for it in state.log.entries]
    )
