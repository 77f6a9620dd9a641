"""Tasks that stay blocked, and the panics that halt ZFS's threads."""

import re

from baytop.collectors.kernel_lines.table import Line, Row, Section, Table, harmless

# What a task waits in, by its name or by a function in its stack. The earlier ones are the more telling.
_SUBSYSTEMS = {
    "nfs": (r"NFSv4.*", r"\[nfs(?:v[34])?\]|\bnfs4?_\w+\+"),
    "zfs": (
        r"txg_\w+|z_\w+|zfs|zpool|zed|zvol.*|l2arc_feed|arc_\w+|dp_sync_taskq|vdev_\w+",
        r"\[(?:zfs|spl)\]|\b(?:zio|txg)_wait",
    ),
    "md": (r"md\d+_\w+|mdX_\w+", r"\[(?:raid\d+|md_mod)\]|\b(?:md|raid\d+)_\w+\+"),
    "btrfs": (r"btrfs.*", r"\[btrfs\]|\bbtrfs_\w+\+"),
    "xfs": (r"xfs.*", r"\[xfs\]|\b(?:xfs|xlog)_\w+\+"),
    "ext4": (r"jbd2/.*|ext4.*", r"\[(?:ext4|jbd2)\]|\b_*(?:ext4|jbd2)_\w+\+"),
    "block": (
        r"scsi_eh_\d+|usb-storage|dmcrypt_\w+.*|flush-.*|sync|nfsd|smbd.*",
        r"\b_*(?:io_schedule|(?:blk|blkdev|scsi|nvme|ata|dm|wb|writeback|submit_bio)_|sync_inodes_sb"
        r"|balance_dirty_pages|wait_on_page|folio_wait|mnt_want_write|sb_start_write)\w*\+",
    ),
}
_ORDER = (*_SUBSYSTEMS, None)
_TASK = r"^INFO: task (?P<part>{}):(?P<pid>[0-9]{{1,9}}) blocked (?:in I/O wait )?for more than (?P<seconds>[0-9]{{1,9}})"
# A frame that is only a guess begins with "?". 32-bit ARM writes "callee from caller+0x".
_FRAME = re.compile(r"^\s*(?:\[<\w+>\] )?(?:\S+(?: \[\w+\]\)?)? from (?:\[<\w+>\] \()?)?[\w.]+\+0x")
_BUILD_ID = re.compile(r" [0-9a-f]{40}(?=\])")  # after a module's name, with CONFIG_STACKTRACE_BUILD_ID
_ZFS_MODULES = r"\[(?:zfs|spl|zavl|zcommon|znvpair|zunicode|zlua|zzstd|icp)\]"  # two of them since 2.2
# Each architecture's die() has its own words, but all number the oops.
_DIE = (
    r"^(?:(?:Internal error: |Oops|\S+\(\d+\): )[^\[]*"
    r"|[A-Za-z][\w /-]*(?:: (?:[0-9a-f]{4}(?: ilc:\d+)?|sig: \d+))? ?)\[#\d+\]"
)
_PLACE = r"^PANIC at (?P<place>\S+:\d+:\w+)"
# The messages of zfs_panic_recover, which are warnings if zfs_recover is set.
_DAMAGE = (
    r"(?:zfs: (?:rt=|(?:adding|removing|freeing|allocating) .*segment|accessing past end|link count on|attempting to)"
    r"|(?:\S+: )?blkptr at |metaslab_free_dva\(\)|inode \d+ has invalid mode"
    r"|zfs: error -?\d+ was returned|error \d+ from (?:bpobj_iterate|traverse_dataset)|unencrypted block in encrypted)"
)


def _read_stack(line: Line, text: str) -> bool:
    if (text.startswith("INFO: task ") and "for more than" in text) or "</TASK>" in text:
        line.complete = True
    elif _FRAME.match(text):
        text = _BUILD_ID.sub("", text)
        for name in _ORDER[: _ORDER.index(line.fields.get("waits_in"))]:
            if name and re.search(_SUBSYSTEMS[name][1], text):
                line.fields["waits_in"] = name
                break
    return False


def _read_place(line: Line, text: str) -> bool:
    if match := re.match(_PLACE, text):
        line.fields["place"], line.complete = match["place"], True
    return bool(match)


def _read_oops(line: Line, text: str) -> bool:
    """Note where an oops struck. One in ZFS has halted a thread of it, as a panic does."""
    if text.startswith(("RIP", "pc : ", "PC is at ", "epc : ", "NIP [")):
        line.complete = True
        if match := re.search(r"([\w.]+)\+0x\S+(?: (\[\w+))?", text):
            line.fields["place"] = match[1]
            line.category = "zfs_panic" if re.match(_ZFS_MODULES, f"{match[2]}]") else "oops"
    return text.startswith("#PF: ") or bool(re.match(_DIE, text))


LINUX: Table = (
    Section(
        "kernel/hung_task.c, check_hung_task",
        ("INFO: task ", "hung_task_timeout_secs", "ainted"),
        harmless(r"hung_task_timeout_secs|^ +(?:Not tainted|Tainted: )"),
        *(
            Row("hung_task", "warning", _TASK.format(names), {"waits_in": subsystem}, _read_stack)
            for subsystem, (names, _) in _SUBSYSTEMS.items()
        ),
        Row("hung_task", "warning", _TASK.format(".+"), continuation=_read_stack),
    ),
    Section(
        "OpenZFS module/os/linux/spl/spl-err.c, spl_panic and vcmn_err; include/os/linux/spl/sys/debug.h",
        ("VERIFY", "ASSERT", "PANIC", "WARNING: "),
        Row("zfs_panic", "critical", r"^(?:VERIFY|ASSERT)\w*\(.*\) failed", continuation=_read_place),
        Row("zfs_panic", "critical", _PLACE),
        Row("zfs_panic", "critical", r"^PANIC: (?!double fault|early exception)|^SPLError: .*SPL PANIC"),
        Row("zfs_panic", "warning", rf"^WARNING: {_DAMAGE}", {"recovered": "yes"}),
    ),
    Section(
        "arch/x86/mm/fault.c, show_fault_oops; arch/*/kernel/traps.c and dumpstack.c, die; lib/bug.c",
        ("BUG", "general protection fault", "Unable to handle kernel", "[#"),
        Row(
            "oops",
            "critical",
            r"^(?:BUG: (?:unable to handle|kernel NULL|Bad page)|kernel BUG at"
            r"|(?:Oops: )?general protection fault|Unable to handle kernel)",
            continuation=_read_oops,
        ),
        Row("oops", "critical", _DIE, continuation=_read_oops),
    ),
    Section(
        "kernel/watchdog.c; kernel/rcu/tree_stall.h; kernel/workqueue.c",
        ("lockup", "LOCKUP", "stall"),
        Row("lockup", "critical", r"BUG: (?:soft|workqueue) lockup|detected hard LOCKUP"),
        Row("lockup", "critical", r"INFO: rcu_\w+ (?:self-)?detected stalls? on"),
    ),
)

# A panic restarts FreeBSD, so only what ZFS has survived is in the log.
FREEBSD: Table = (
    Section(
        "OpenZFS module/os/freebsd/spl/spl_cmn_err.c, vcmn_err",
        ("WARNING: ",),
        Row("zfs_panic", "warning", rf"^(?:Solaris|zfs): WARNING: {_DAMAGE}", {"recovered": "yes"}),
    ),
    Section(
        "sys/vm/swap_pager.c, swap_pager_getpages",
        ("swap_pager: ",),
        Row("hung_task", "warning", r"^(?P<part>swap_pager): indefinite wait buffer", {"waits_in": "block"}),
    ),
)
