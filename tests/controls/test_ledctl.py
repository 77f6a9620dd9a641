"""The stand-in keeps one pattern for each bay, as ledmon's back ends other than SES do."""

import pytest

from baytop.engine.protocol.commands import ClearLeds, SetLed
from tests.support.waiting import wait_for

_LEDCTL = """
case $1 in
  --get-slot) [ $3 = VMD ] && echo "slot: 1  led state: $(tr a-z A-Z <$5.led)  device: $5" ;;
  *) case ${2%%=*} in locate_off) echo normal ;; *) echo ${2%%=*} ;; esac >${2#*=}.led ;;
esac
"""


@pytest.fixture
def shown(tree, programs, no_real_tools):
    for number, name in enumerate(("sda", "sdb")):
        tree.add_disk(
            name, name.upper(), parent=f"pci0000:00/0000:00:17.0/ata{number}", address=f"{number}:0:0:0"
        )
    tree.add_disk("nvme0n1", "NVME0N1", parent="pci0000:00/0000:3b:00.0/nvme")
    for name in ("sda", "sdb", "nvme0n1"):
        tree.write(f"/dev/{name}.led", "normal")
    programs.add("ledctl", _LEDCTL)
    return lambda name: tree.path(f"/dev/{name}.led").read_text().strip()


@pytest.mark.parametrize(
    ("first", "second", "pattern"), [("fault", "locate", "failure"), ("locate", "fault", "locate")]
)
def test_turning_one_led_off_shows_the_other_again(shown, bays, first, second, pattern):
    watch = bays()
    for led, on in ((first, True), (second, True), (second, False), (second, False)):
        assert watch.send(SetLed(on, "SDA", led=led)).ok
    assert shown("sda") == pattern
    assert watch.send(SetLed(False, "SDA", led=first)).ok and shown("sda") == "normal"


def test_clearing_all_spares_fault_leds_also_in_a_later_run(tree, shown, bays, private_home):
    tree.write("/dev/sdb.led", "failure")
    watch = bays()
    watch.send(SetLed(True, "SDA", led="fault"))
    watch.send(SetLed(True, "SDA"))
    notes = private_home / "state/baytop/leds.json"
    wait_for(lambda: notes.exists() and "locate" in notes.read_text())
    later = bays()
    assert later.send(ClearLeds()).message == "locate LED off: sda"
    assert "left alone" in later.send(SetLed(False, "SDB")).message
    assert later.send(ClearLeds()).message == "no locate LED was known to be on"
    assert (shown("sda"), shown("sdb")) == ("failure", "failure")


@pytest.mark.parametrize("name", ["sdb", "nvme0n1"])
def test_a_fault_that_another_program_has_lit_comes_back_where_it_can_be_read(tree, shown, bays, name):
    tree.write(f"/dev/{name}.led", "failure")
    tree.write("/sys/class/scsi_host/host1/em_message", "400001")
    watch = bays()
    assert watch.send(SetLed(True, name.upper())).ok and shown(name) == "locate"
    tree.write("/sys/class/scsi_host/host1/em_message", "80001")
    assert watch.send(SetLed(False, name.upper())).ok and shown(name) == "failure"


def test_a_fault_from_before_a_reboot_is_not_lit_again(tree, shown, bays, private_home):
    bays().send(SetLed(True, "SDA", led="fault"))
    wait_for((private_home / "state/baytop/leds.json").exists)
    tree.write("/proc/sys/kernel/random/boot_id", "another")
    watch = bays()
    watch.send(SetLed(True, "SDA"))
    watch.send(SetLed(False, "SDA"))
    assert shown("sda") == "normal"
