"""The released results that were wrong, and what they are now.

Those of commit d8c3127 have paths that begin with `d8c3127/`. The others are of commit 3b6ab38.

A failing pin prints the path of each result that differs. If the released one was wrong, add a row here,
under a comment that says why. A row is a pattern for the path, in which `*` stands for anything, and:

    a value        the right one
    Like(regex)    text that matches, for one row that covers several sentences
    GONE           it must not be there at all (end the pattern with `*` to take in an object's keys)

The first row that matches counts. A row that corrects nothing fails the tests.

    "rebuild/report/pools/tank#1/can_lose": 0,
    "smr/report/findings/slow_disk *#1/summary": Like("is slow"),
"""

from typing import NamedTuple

GONE = "(not there)"


class Like(NamedTuple):
    regex: str


CORRECTED = {
    # Only a member of a ZFS pool was given the steps that replace it.
    "smr/report/pools/md0#1/advice/*/command": Like("mdadm /dev/md0 --replace "),
    # These still take one file. They also take none, for the store, and all but `record` take several.
    "flags/record/argument 1": "?",
    "flags/replay/argument 1": "*",
    "flags/report/argument 1": "*",
    "flags/export/argument 1": "*",
    # A suspended mirror whose disks had both failed writes was said to be able to lose one.
    "usb-crash/report/pools/backup#1/*can_lose": None,
    'usb-crash/metrics/*/baytop_pool_redundancy_disks{pool="backup"}': 0.0,
    # An I/O error with no sign of the medium was called damage, and dated from when the rule noticed it.
    "stand-in/report/findings/disk_health */summary": Like(r"^requests to sdc \(Slot 03\) fail: "),
    "stand-in/report/findings/disk_health */advice": Like("^Nothing points at the disk itself"),
    "stand-in/report/findings/disk_health */evidence/the kernel has logged 1 I/O error": GONE,
    "stand-in/report/findings/disk_health */start": "2026-12-26T08:48:37.729+00:00",
    # Advice named keys of the screen, which mean nothing in a report or an alert.
    "*/report/findings/hung_disk */advice": Like(
        "^Look for resets in the events, then check power and cables"
    ),
    "usb-crash/report/findings/usb_dropout */advice": Like(
        r"^Try a port on another controller.* stress run\.$"
    ),
    # A member that its pool had given up was "ok", and the degraded pool was no finding.
    "rebuild/report/disks/0x5000c50041593032#1/state": "failed",
    'rebuild/metrics/*/baytop_disk_state{disk="0x5000c50041593032",*,state="ok"}': GONE,
    "usb-crash/report/disks/0x5000c50041593032#1/state": "failed",
    'usb-crash/metrics/*/baytop_disk_state{disk="0x5000c50041593032",*,state="ok"}': GONE,
    "rebuild/report/summary": Like(r"^sdl \(Slot 06\) is slow: .*, for 96 s \(\+1 more: tank is DEGRADED\)$"),
    "usb-crash/report/summary": Like(
        r"^sdcj and sdck dropped off USB .* \(63 s ago\) \(\+2 more: tank is DEGRADED\)$"
    ),
    "stand-in/report/summary": Like(
        r"^sdc \(Slot 03\) has stopped answering, for 6 s \(\+2 more: tank is DEGRADED\)$"
    ),
}
