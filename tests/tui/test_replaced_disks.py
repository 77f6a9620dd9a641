"""What is over must not stand before what holds."""

from dataclasses import replace

from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.session import Event, SourceStatus
from tests.support.page import Sheet
from tests.support.recordings import night
from tests.support.simulation import START, make_disk

DISKS = [make_disk(number) for number in range(3)]
GONE = replace(DISKS[1], present=False)


def test_a_disk_that_has_gone_leads_until_it_is_replaced():
    extras = {
        5: [Inventory((DISKS[0], GONE, DISKS[2]))],
        15: [Inventory((DISKS[0], GONE, DISKS[2], make_disk(3, name="sdb")))],
    }
    extras[16] = [Event(START + 16, "kernel", "Power-on or device reset occurred", disks=(GONE.id,))]
    frames = night(20, DISKS, extras=extras)
    sheet = Sheet(frames[:10])
    scene = sheet.ui.scene
    assert scene.disks()[0].id == GONE.id and scene.troubled_disks()
    sheet.add(frames[10:])
    assert scene.disks()[-1].id == GONE.id and not scene.troubled_disks()
    assert "reset occurred  the former sdb" in sheet.draw(160, 50)


def test_the_findings_reopen_on_one_that_holds():
    extras = {2: [Smart(DISKS[0].id, passed=False)], 20: [Smart(DISKS[0].id, passed=True)]}
    frames = night(120, DISKS, extras=extras | {100: [Smart(DISKS[1].id, passed=False)]})
    sheet = Sheet(frames[:15])
    sheet.press("9", "down", "9")
    sheet.add(frames[15:])
    sheet.press("9")
    assert "over: sda" in sheet.draw(120, 40)
    assert sheet.ui.view.current.finding.disks == (DISKS[1].id,)
    sheet.press("down")
    sheet.draw(120, 40)
    assert sheet.ui.view.current.finding.end is not None


def test_the_details_of_a_disk_hold_no_smart_remark_on_others():
    disks = [make_disk(0, transport="virtio"), *DISKS[1:]]
    sheet = Sheet(night(10, disks, SourceStatus("smart", "ok", "no SMART data from sdb")))
    sheet.ui.scene.disk = disks[0].id
    sheet.ui.navigation.open("details")
    shown = sheet.draw(120, 40)
    assert "this kind of disk has none" in shown and "no SMART data from" not in shown
