"""The lines are written from the kernels' formats."""

import pytest

from baytop.collectors.kernel_lines.tables import LINUX
from tests.support.host_cases import DAY_S, figures, from_lines, later, log_at_boot, look, on_freebsd, only

LOW, NORMAL = "hwmon hwmon1: Undervoltage detected!", "hwmon hwmon1: Voltage normalised"
BRIEF = "CPU2: Core temperature above threshold, cpu clock throttled (total events = 1)"


@pytest.mark.parametrize(
    ("low", "normal"),
    [(LOW, NORMAL), ("Under-voltage detected! (0x00050005)", "Voltage normalised (0x00000000)")],
)
def test_under_voltage_fades_only_once_it_has_ended(low, normal):
    state = from_lines(LINUX, (90, low), (80, normal), (50, low), (40, normal))
    assert (only(state).kind, figures(only(state))) == ("under_voltage", {"dips": 2})
    assert later(state, 2 * DAY_S).findings.active == []
    assert only(from_lines(LINUX, (9 * DAY_S, low))).kind == "under_voltage"


def test_one_dip_while_the_disks_spin_up_is_nothing(rig, tree):
    log_at_boot(tree, LOW, NORMAL)
    assert look(rig, tree).findings.all == []


def test_under_voltage_explains_usb_trouble(rig, tree):
    tree.add_usb_disk("sda", "A")
    for ago in (50, 35, 20, 5):
        tree.log(LOW, "usb 2-1: reset SuperSpeed USB device number 2 using xhci_hcd", NORMAL, ago=ago)
    found = only(look(rig, tree))
    assert (found.kind, found.explains) == ("under_voltage", ("usb_resets:2-1",))


@pytest.mark.parametrize(
    ("line", "severity"),
    [
        ("CPU1: Package temperature above threshold, cpu clock throttled (total events = 48211)", "warning"),
        (
            "mce: CPU1: Core temperature is above threshold, cpu clock is throttled (total events = 9)",
            "warning",
        ),
        ("thermal thermal_zone0: critical temperature reached (101 C), shutting down", "critical"),
        ("thermal thermal_zone0: acpitz: critical temperature reached", "critical"),
    ],
)
def test_heat_is_one_finding_though_old_kernels_call_it_a_machine_check(line, severity):
    notice = "mce: [Hardware Error]: Machine check events logged"
    found = only(from_lines(LINUX, *[(age, line, notice) for age in (90, 60, 30)]))
    assert (found.kind, found.severity) == ("thermal_throttling", severity)


def test_a_moment_of_throttling_counts_only_when_it_comes_again():
    banner = "CPU0: Thermal monitoring enabled (TM1)"
    assert from_lines(LINUX, (9, banner, BRIEF, "CPU2: Core temperature/speed normal")).findings.all == []
    assert only(from_lines(LINUX, (309, BRIEF), (9, BRIEF))).kind == "thermal_throttling"


@pytest.mark.parametrize(
    "ending",
    [
        ": Kill process 812 (smbd) score 611 or sacrifice child",
        ": Killed process 812 (smbd) total-vm:90kB, UID:0",
    ],
)
def test_the_oom_killer_counts_unless_a_container_met_its_own_limit(ending):
    found = only(from_lines(LINUX, (9, "Out of memory" + ending, "Killed process 812 (smbd) total-vm:90kB")))
    assert (found.kind, figures(found)) == ("oom_kill", {"kills": 1}) and found.summary.endswith("smbd")
    contained = from_lines(
        LINUX, (9, "smbd invoked oom-killer: order=0", "Memory cgroup out of memory" + ending)
    )
    assert contained.findings.all == [] and [entry.severity for entry in contained.log.entries] == ["info"]


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("pid 812 (smbd), uid 0, was killed: out of swap space", ["oom_kill"]),
        ("pid 812 (smbd), jid 0, uid 0, was killed: failed to reclaim memory", ["oom_kill"]),
        (
            "pid 812 (smbd), jid 0, uid 0, was killed: a thread waited too long to allocate a page",
            ["oom_kill"],
        ),
        ("pid 812 (smbd), jid 0, uid 0, was killed: exceeded maximum CPU limit", []),
        ("coretemp2: critical temperature detected, suggest system shutdown", ["thermal_throttling"]),
        ("acpi_tz0: WARNING - current temperature (99.1C) exceeds safe limits", ["thermal_throttling"]),
        ("acpi_tz0: _CRT value is absurd, ignored (256.1C)", []),
    ],
)
def test_freebsd(line, kinds):
    assert [found.kind for found in on_freebsd(line).findings.active] == kinds
