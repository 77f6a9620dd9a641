"""What is built on the disks: arrays, pools and NFS."""

from baytop.collectors.kernel_lines.table import Row, Section, Table

_ZFS = Section(
    "OpenZFS module/zfs/zio.c, zio_suspend",
    ("Pool '",),
    Row("pool_suspended", "critical", r"Pool '(?P<part>.+)' has encountered an uncorrectable I/O failure"),
)

LINUX: Table = (
    Section(
        "drivers/md/raid1.c, raid10.c, raid5.c, md.c",
        ("md/", "md: "),
        Row("md", "critical", r"^md/raid\d*:(?P<part>\w+): Disk failure(?: on (?P<member>[\w-]+))?"),
        Row("md", "info", r"^md: .*\b(?P<part>md\d+)"),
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
