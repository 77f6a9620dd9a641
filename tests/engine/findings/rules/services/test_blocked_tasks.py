"""The lines are written from the formats of the kernel and OpenZFS."""

import pytest

from baytop.collectors.kernel_lines.bursts import fold
from baytop.collectors.kernel_lines.tables import LINUX
from baytop.engine.samples.base import Frame
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.system import Process, Processes
from tests.support.host_cases import DAY_S, figures, from_lines, later, look, on_freebsd, only
from tests.support.kernel_lines import read_lines
from tests.support.simulation import START, Simulation, make_disk

VERIFY = ["VERIFY3(0 == remove_reference(hdr)) failed (0 == 1)", "PANIC at arc.c:6622:arc_write_done()"]


def hung(task, *frames):
    return [
        f"INFO: task {task}:77 blocked for more than 241 seconds.",
        "Call Trace:",
        " schedule+0x5a/0xd0",
        *frames,
    ]


@pytest.mark.parametrize(
    ("lines", "place"),
    [
        (hung("txg_sync"), "ZFS"),
        (hung("smbd", " io_schedule+0x42/0x70", " zil_commit_impl+0x5f/0xd0 [zfs]"), "ZFS"),
        (hung("nfsd", " [<ffffffffc0512b4f>] cv_wait_common+0x9f/0x120 [spl]"), "ZFS"),
        (hung("md0_raid5"), "md"),
        (hung("nfsd"), "disk I/O"),
        (hung("jbd2/sda1-8"), "ext4"),
        (hung("kworker/u8:2", " xlog_wait_on_iclog+0x13/0x17 [xfs]"), "XFS"),
        (hung("btrfs-transacti"), "btrfs"),
        (hung("dd", " io_schedule+0x42/0x70"), "disk I/O"),
        (hung("touch", " percpu_rwsem_wait+0x116/0x140", " mnt_want_write+0x8b/0xc0"), "disk I/O"),
        (hung("cp", " io_schedule+0x42/0x70", " nfs_wb_all+0x27/0xf0 [nfs]"), "NFS"),
    ],
)
def test_a_task_is_known_to_wait_for_storage_by_its_name_or_its_stack(lines, place):
    found = only(from_lines(LINUX, (9, *lines)))
    assert found.kind == "blocked_tasks" and found.summary.endswith(f"was blocked in {place} for over 4 min")
    assert figures(found) == {"reports": 1, "wait": 241}


@pytest.mark.parametrize(
    "lines",
    [
        hung("Xorg", " dma_fence_default_wait+0x1a/0x2a", " amdgpu_vm_wait_idle+0x1/0x2 [amdgpu]"),
        hung(
            "kworker/0:1",
            " rtnl_lock+0x15/0x20",
            " ? zio_wait+0x1/0x2 [zfs]",
            "Modules linked in: zfs(PO) xfs",
        ),
        hung("ip", " </TASK>", " io_schedule+0x42/0x70"),
    ],
)
def test_a_task_that_waits_for_something_else_is_nothing(lines):
    assert from_lines(LINUX, (9, *lines)).findings.all == []


def test_a_block_fades_unless_the_task_is_still_stuck():
    assert from_lines(LINUX, (DAY_S, *hung("txg_sync"))).findings.active == []
    state = from_lines(LINUX, (9, *hung("txg_sync")))
    stuck = Processes(1.0, (Process(77, "txg_sync", stuck=True),))
    state.apply(Frame(state.time + 1, state.wall + 1, [stuck]))
    assert "still waiting now: txg_sync" in only(later(state, DAY_S)).evidence


@pytest.mark.parametrize(
    "lines",
    [
        VERIFY,
        VERIFY[1:],
        ["VERIFY0(dmu_buf_hold(os, 1)) failed (0 == 5)"],
        ["ASSERT(size != 0) failed"],
        ["PANIC: zfs: adding existent segment to range tree (offset=1a000 size=2000)"],
        ["PANIC: tank: blkptr at 00000000c1a2 has invalid CHECKSUM 0"],
        [
            "BUG: kernel NULL pointer dereference, address: 0000000000000008",
            "RIP: 0010:abd_verify+0x5/0x60 [zfs]",
        ],
    ],
)
def test_a_panic_lasts_until_a_restart_and_explains_the_tasks_that_wait(lines):
    found = only(from_lines(LINUX, (30 * DAY_S, *lines), (9, *hung("txg_sync"))))
    assert (found.kind, found.severity, figures(found)) == ("zfs_panic", "critical", {"failures": 1})
    assert found.explains == ("blocked_tasks:storage",)


@pytest.mark.parametrize(
    "lines",
    [
        [
            "ZFS: Loaded module v2.2.2-1, ZFS pool version 5000",
            "WARNING: ignoring tunable zfs_arc_max (using 0 instead)",
        ],
        ["sd 0:0:0:0: [sda] tag#1 CDB: VERIFY(10) 2f 00"],
        ["PANIC: double fault, error_code: 0x0"],
        [
            "BUG: kernel NULL pointer dereference",
            "Modules linked in: zfs(PO)",
            "RIP: 0010:drm_open+0x5/0x60 [drm]",
        ],
    ],
)
def test_lines_that_only_look_like_a_panic_of_zfs(lines):
    assert [found for found in from_lines(LINUX, (9, *lines)).findings.all if found.kind == "zfs_panic"] == []


def test_damage_that_zfs_was_told_to_survive_is_a_warning():
    damage = "WARNING: zfs: removing nonexistent segment from range tree (offset=1a000 size=2000)"
    for state in (
        from_lines(LINUX, (9, damage)),
        on_freebsd(f"Solaris: {damage}"),
        on_freebsd(f"zfs: {damage}"),
    ):
        assert (only(state).kind, only(state).severity) == ("zfs_panic", "warning")


def test_freebsds_pager_tells_of_a_blocked_disk():
    assert (
        only(on_freebsd("swap_pager: indefinite wait buffer: bufobj: 0, blkno: 9, size: 4096")).kind
        == "blocked_tasks"
    )


def test_a_controllers_fault_explains_local_waits_but_not_those_for_nfs(rig, tree):
    tree.add_disk("sda", "A")
    fault = "megaraid_sas 0000:01:00.0: FW in FAULT state Fault code:0x10000"
    state = look(rig, tree, fault, *hung("txg_sync"), *hung("cp", " nfs_wb_all+0x27/0xf0 [nfs]"))
    assert {found.id for found in state.findings.active} == {
        "controller_fault:0000:01:00.0",
        "blocked_tasks:nfs",
    }


def timed_line(text, time, disk=None):
    (line,) = read_lines(LINUX, text)
    line.time = time
    return fold([(line, ((disk.name, disk.id),) if disk else ())], 2)[0][0]


@pytest.mark.parametrize(
    ("member", "resets_at", "explained"),
    [("nvme0n1", -300, True), ("sda", -300, False), ("unknown", -300, True), ("nvme0n1", 600, False)],
)
def test_a_fault_explains_a_wait_only_if_it_came_first_and_is_under_that_pool(member, resets_at, explained):
    drive = make_disk(1, "nvme0", name="nvme0n1", transport="nvme")
    root = Vdev("tank", "ONLINE", children=(Vdev(member, "ONLINE"),))
    blocked = timed_line(hung("txg_sync"), START - 200)
    state = Simulation(
        [make_disk(0), drive], Pools("zfs", (Pool("tank", "ONLINE", "text", root),)), blocked
    ).run(6)
    reset = ["nvme nvme0: I/O 9 QID 1 timeout, reset controller"]
    resets = [timed_line(reset, START + resets_at + after, drive) for after in (0, 60)]
    state.apply(Frame(state.time + 700, state.wall + 700, resets))
    kinds = {found.kind for found in later(state, 1).findings.active}
    assert kinds == ({"nvme_controller"} if explained else {"nvme_controller", "blocked_tasks"})
