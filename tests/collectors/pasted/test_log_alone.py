"""What a kernel's log tells with no other output. The lines are written from the kernel's formats."""

import pytest

from baytop.collectors.pasted.explanation import explain
from baytop.collectors.pasted.paste import Paste

SHORT = "md/raid:md2: raid level 5 active with 3 out of 4 devices, algorithm 2"
FAILED = "md/raid1:md2: Disk failure on sdc1, disabling device."
DONE = "md: md2: recovery done."
MDSTAT = [
    "Personalities : [raid1]",
    "md2 : active raid1 sdc1[1] sdb1[0]",
    "      1000 blocks super 1.2 [2/2] [UU]",
    "",
    "unused devices: <none>",
]
UNSTARTED = "md/raid:md2: failed to run raid set."
STRANGE = ["device-mapper: table: the widget failed"] * 3


def explained(*steps, beside=()):
    """A number among the lines sets the seconds since boot."""
    lines, now = [], 500
    for step in steps:
        if isinstance(step, int):
            now = step
        else:
            lines.append(f"[{now:5}.000000] {step}")
    paste = Paste(1e9)
    paste.read("dmesg", lines)
    paste.read("other", list(beside))
    return explain(paste)


def summaries(*steps, beside=()):
    return [item.finding.summary for item in explained(*steps, beside=beside).items if not item.finding.note]


def mirror(name, active, slots):
    return f"md/raid1:{name}: active with {active} out of {slots} mirrors"


def kicked(member):
    return f"md: kicking non-fresh {member} from array!"


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([4, SHORT], ["md2 started degraded"]),
        ([FAILED], ["md2 has lost sdc1"]),
        ([SHORT, 600, DONE, 9000, FAILED], ["md2 has lost sdc1"]),
        ([FAILED, 600, "md: md2: recovery interrupted."], ["md2 has lost sdc1"]),
        ([FAILED, 600, "md: md3: recovery done."], ["md2 has lost sdc1"]),
        (
            [4, kicked("sdc1"), mirror("md2", 1, 2), kicked("sdc2"), mirror("md3", 1, 2)],
            ["md2 and md3 started degraded, without sdc1 and sdc2"],
        ),
        ([4, mirror("md2", 2, 2)], []),
        ([4, mirror("md2", 3, 16)], []),  # an appliance's system mirror
        ([4, SHORT, 30, DONE], []),
        ([FAILED, 90000, DONE], []),
        ([FAILED, 600, mirror("md2", 2, 2)], []),
        ([DONE, FAILED], []),  # mdadm --replace
        ([FAILED, 0, "Linux version 6.1.0", 4, mirror("md2", 2, 2)], []),
    ],
)
def test_an_array_that_lacks_a_member(steps, said):
    assert summaries(*steps) == said


def test_mdstat_has_the_last_word():
    assert summaries(FAILED, 90000, "hello", beside=MDSTAT) == []


def test_unknown_errors_join_a_known_trouble_of_their_moment_or_follow_it():
    (item,) = explained(*STRANGE, UNSTARTED).items
    assert item.finding.subject == "md2" and STRANGE[0] in " ".join(item.finding.evidence)
    known, unknown = summaries(*STRANGE, 600, UNSTARTED)
    assert "md2" in known and "does not understand" in unknown


def test_a_port_that_never_answered_makes_one_finding():
    attempt = ["ata5.00: qc timeout (cmd 0xec)", "ata5.00: failed to IDENTIFY (I/O error, err_mask=0x4)"]
    (summary,) = summaries(*attempt, 510, *attempt, 540, *attempt)
    assert "never answered" in summary


def sense(key):
    return [
        f"sr 2:0:0:0: [sr1] tag#1 Sense Key : {key} [current]",
        "I/O error, dev sr1, sector 64 op 0x0:(READ) flags 0x0",
        "Buffer I/O error on dev sr1, logical block 8, async page read",
    ]


@pytest.mark.parametrize(
    ("lines", "is_told"),
    [
        (sense("Hardware Error") * 2, True),
        (sense("Medium Error") * 2, True),
        (["I/O error, dev fd0, sector 36 op 0x0:(READ) flags 0x0"] * 2, True),
        (["I/O error, dev nbd0, sector 36 op 0x1:(WRITE) flags 0x0"] * 2, True),
        (sense("Medium Error"), False),
        (sense("Not Ready") * 5, False),
        (sense("Illegal Request") * 5, False),
        (
            ["I/O error, dev fd0, sector 0 op 0x0:(READ)", "Buffer I/O error on dev fd0, logical block 0"]
            * 5,
            False,
        ),
    ],
)
def test_errors_of_what_is_no_disk(lines, is_told):
    result = explained(*lines)
    assert (bool(result.remark), result.items) == (is_told, [])


def test_failed_requests_are_told_though_the_paste_has_no_times():
    assert "loop3" in explained(beside=["I/O error, dev loop3, sector 8 op 0x1:(WRITE) flags 0x0"] * 3).remark


def test_errors_too_few_for_a_finding_are_told_though_the_paste_has_no_times():
    assert "ata3" in explained(beside=["ata3.00: failed command: READ FPDMA QUEUED"]).remark


def test_xfs_that_shuts_down_in_its_recovery_is_not_mounted():
    mount = ["XFS (sdc1): Mounting V5 Filesystem", "XFS (sdc1): Ending recovery (logdev: internal)"]
    steps = [mount[0], 501, "XFS (sdc1): Log I/O Error Detected. Shutting down filesystem", 502, mount[1]]
    assert summaries(*steps) == ["XFS on sdc1 has shut down"]
    assert summaries(*steps, 600, *mount) == ["XFS on sdc1 has had errors"]


def test_a_balance_without_room_is_understood():
    lines = ["BTRFS info (device sdc1): 7 enospc errors during balance"] * 3
    assert summaries(*lines) == ["btrfs on sdc1 has run out of space"]


@pytest.mark.parametrize(("flags", "count"), [("8801", 1), ("0", 1), ("803", 0), ("9", 0)])
def test_an_old_kernel_gives_the_refused_operation_in_its_flags(flags, count):
    line = f"print_req_error: operation not supported error, dev sdc, sector 8 flags {flags}"
    assert sum("requests to sdc fail" in each for each in summaries(line, line, line)) == count


@pytest.mark.parametrize(("steps", "resumed"), [("sr", True), ("srs", False), ("so", False), ("srsr", True)])
@pytest.mark.parametrize("pause", [2, 8000])
def test_a_pool_that_was_resumed_is_not_called_suspended(steps, resumed, pause):
    texts = {
        "s": "'tank' has encountered an uncorrectable I/O failure and has been suspended.",
        "r": "'tank' was suspended and is being resumed. Failed I/O will be retried.",
        "o": "'other' was suspended and is being resumed. Failed I/O will be retried.",
    }
    log = [(1000 + pause * at, f"WARNING: Pool {texts[step]}") for at, step in enumerate(steps)]
    (item,) = explained(*(each for pair in log for each in pair)).items
    assert (item.finding.severity == "warning", "has been resumed" in item.finding.summary) == (
        resumed,
        resumed,
    )


def test_a_suspended_pool_is_critical():
    line = "WARNING: Pool 'tank' has encountered an uncorrectable I/O failure and has been suspended."
    (item,) = explained(line).items
    assert (item.finding.severity, item.finding.summary) == ("critical", "ZFS has suspended the pool tank")
