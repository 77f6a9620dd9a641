"""What is built on the disks: arrays, pools and NFS."""

from baytop.collectors.kernel_lines.table import Row, Section, Table

# RAID 0 and linear arrays leave out the colon before the array's name when a member fails.
_ARRAY = r"^md/(?:raid\d*:|raid0|linear)(?P<part>\w+): "
_MEMBER = r"(?P<member>[\w-]+)"
_BCACHE = r"^bcache: (?:\w+\(\) (?:bcache: )?)?"

_ZFS = Section(
    "OpenZFS module/zfs/zio.c, zio_suspend and zio_resume; mmp.c, mmp_thread",
    ("Pool '", "MMP writes"),
    Row("pool_suspended", "critical", r"Pool '(?P<part>.+)' has encountered an uncorrectable I/O failure"),
    Row("pool_suspended", "critical", r"MMP writes to pool '(?P<part>.+)' have not succeeded"),
    Row("pool_resumed", "info", r"Pool '(?P<part>.+)' was suspended and is being resumed"),
)

LINUX: Table = (
    Section(
        "drivers/md/raid0.c, raid1.c, raid10.c, raid5.c, md-linear.c, md.c, md.h; Unraid's unraid.c",
        ("md/", "md: ", "raid set", "mismatch sector", ": Disk failure"),
        Row("md", "critical", rf"{_ARRAY}Disk failure(?: on {_MEMBER})?", {"step": "failed"}),
        Row("md", "critical", rf"^raid\d+: Disk failure on {_MEMBER}", {"step": "failed"}),
        Row(
            "md_members",
            "info",
            _ARRAY + r"(?:raid level \d+ )?active with (?P<active>[0-9]{1,4}) out of (?P<slots>[0-9]{1,4})",
            {"step": "started"},
        ),
        Row("md_members", "info", r"^md: (?P<part>md\w+): recovery? done", {"step": "rebuilt"}),
        Row("md", "critical", rf"{_ARRAY}{_MEMBER}: unrecoverable I/O read error"),
        Row("md", "critical", rf"{_ARRAY}read error not correctable \(sector \d+ on {_MEMBER}"),
        Row("md", "critical", _ARRAY + "Cannot continue operation"),
        Row("md", "critical", r"^md: (?P<part>\w+): \w+ array has a missing/failed member"),
        Row("md", "warning", rf"{_ARRAY}{_MEMBER}: (?:rescheduling sector|Raid device exceeded read_error)"),
        Row(
            "md_unstarted",
            "critical",
            _ARRAY + "(?:failed to run raid set|cannot start dirty degraded array|not enough operational)",
        ),
        Row("md_unstarted", "critical", r"^raid\d+: failed to run raid set (?P<part>md\w+)"),
        Row("md", "warning", rf"^md: kicking non-fresh {_MEMBER} from array", {"step": "kicked"}),
        Row("md", "warning", r"^md: super_written gets error"),
        Row("md", "warning", r"^(?P<part>md\w+): mismatch sector in range"),
        Row("md", "warning", r"^(?P<part>md): recovery thread: (?:P|Q|PQ) (?:corrected|incorrect)"),
        Row("md", "info", r"^md: .*\b(?P<part>md\d+)"),
    ),
    Section(
        "drivers/md/bcache/io.c, super.c",
        ("bcache: ",),
        Row("io_error", "critical", _BCACHE + r"(?P<part>[\w-]+): IO error on ", {"layer": "bcache"}),
        Row(
            "bcache_failed", "critical", _BCACHE + r".*too many IO errors on backing device (?P<part>[\w-]+)"
        ),
        Row("bcache_failed", "critical", _BCACHE + r"(?P<part>[\w-]+): device offline for"),
        Row(
            "bcache_failed", "critical", _BCACHE + r"error on [0-9a-f-]{36}: (?:(?P<part>[\w-]+): too many)?"
        ),
        Row(
            "bcache_failed",
            "critical",
            _BCACHE + r"error (?:/dev/)?(?P<part>[\w-]+): failed to run cache set",
        ),
        Row("cache_attached", "info", _BCACHE + r"Caching \S+ as bcache"),
    ),
    Section(
        "drivers/md/dm-integrity.c, dm-verity-target.c, dm-crypt.c, dm-thin.c, dm-thin-metadata.c",
        ("device-mapper: ",),
        Row(
            "checksum_failed",
            "critical",
            r"^device-mapper: (?:integrity|verity|crypt): (?:(?P<part>[\w:-]+): )?"
            r"(?:Checksum failed|(?:meta)?data block \d+ is corrupted|INTEGRITY AEAD ERROR)",
        ),
        Row(
            "thin_failed",
            "critical",
            r"^device-mapper: thin(?: metadata)?: .*(?:metadata operation .* failed|abort\w* .*transaction"
            r"|needs_check|pre-commit callback failed|dm_\w+(?:\(\) failed: error =| returned) -\d)",
        ),
    ),
    _ZFS,
    Section(
        "net/sunrpc/clnt.c", ("nfs: server ",), Row("nfs", "warning", r"^nfs: server \S+ not responding")
    ),
)

FREEBSD: Table = (
    _ZFS,
    Section(
        "sys/fs/nfs/nfs_commonkrpc.c",
        ("nfs server ",),
        Row("nfs", "warning", r"nfs server \S+ not responding"),
    ),
)
