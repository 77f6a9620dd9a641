"""The words that identify nobody. Redaction keeps free text only as far as it is made of them."""

import errno
import os
import re

from baytop.engine.findings.catalog import KINDS
from baytop.engine.findings.fleet_kinds import FLEET_KINDS

_OF_STATUS_LINES = """
    action added aer after again alert alerts all alone already an and another answer answered answering
    are array as asked asks asleep at attached attaches back bay baytop be bears been before behind being
    beyond bhyve blocks bonded boot both bridge bus but by c cache camcontrol can cannot change check
    checkpoint choose chunk chunks clears client clock closed comes command config connect connections
    control controller could counted counters counts cut damaged data dataset default delivered denied
    depths dev devd device did disk disks diskstats dmidecode dmsetup does driver dropped edac elsewhere
    empty enclosure end ended ending error errors events exists exit f failed fans far fast fault file
    finding fio firmware first flood flooded folder for format forward found freebsd from gap gateway gave
    geom gets gib going got guard guest had hang hardware has hba held here history.sqlite holds host
    hostname hottest hung icmp if ifconfig imported in info install installed interface interrupted iperf3
    is iscsi it its itself jail json keep keeps kern.geom.confxml kernel key keyboard-interactive kib kind
    kmsg known lagg later led ledctl ledmon leds left lib libzfs limit line lines link links list
    listed-only lists lit little loaded local locate log logged longer look loopback lost lvm machine made
    many matches may md memory mib min missing mnt modprobe module modules monitor more mount ms mute
    muted mutes name needs neither never newer nfs nfsstat no no-probe nodes noexec none nor not note
    nothing nvme of off offers ok on one only open opened openzfs operator or other out output over
    overran overwrites own part passed password path pciconf pcie permission pid ping pinging pings pool
    pools port power pressure printed prints probing proc processes program psi=1 psutil publickey puts
    py-libzfs python qemu queue raid raw reach reached read read-only reader reads reconnected record
    recorded recorder recording refused remote-python remove removed replace reports resilver resolve
    resolved rest restart restarted risk root route run running said sample sampler samples sas sata saved
    scan scrub see seen send sent serial server service ses session sesutil set sg sg3-utils sg_ses short
    signal since size skipped slot smart smartctl smartmontools smb so source spared speeds ssh start
    started state status stepped stop stopped store stream stress stuck such sudo supplies survey
    suspended sys sysctl sysfs take taken temperature test text than that the them there they thin this
    through tib time timed times tmp to too tried try trying turn udev under unknown unless unpacks
    unreachable until up update usb usbconfig use used user var verification version viewers vm volume
    volumes wait waiting waits warning was when where which while will with without worse would writable
    write writes writing written xdg_cache_home yet your yours zdb zfs zpool
"""
_OF_PLACES = """
    top bottom upper lower middle center centre left right front rear inner outer internal external
    row column col shelf tray cage caddy rack chassis jbod expander backplane spare
"""
_OF_NAMES = """
    home srv opt usr etc media bin sbin share shares export exports storage backup backups archive scratch
    efi esp bios grub firmware system partition primary basic microsoft reserved linux filesystem recovery
    mapper label partlabel gpt gptid diskid id uuid partuuid wwn ata pci zvol zd eli nop dm lv lvol vg pv
    luks crypt rimage rmeta mimage mlog imeta tmeta tdata tpool cmeta cdata corig cpool cvol pmspare real cow
    orig vdo vpool bcache drbd loop mmcblk hdd ssd slog zil arc meta metadata parity tank rpool bpool ext xfs
    pve vz subvol base snap snapshot snapshots docker containers libvirt images db www shm efivars fs cgroup
    debian ubuntu fedora centos rhel freebsd truenas
"""
_OF_PROGRAMS = """
    txg sync quiesce wr rd iss int zed taskq vdev dp jbd kworker kswapd kcompactd khugepaged ksoftirqd swapper
    flush transacti transaction cleaner xfsaild resync reshape eh dmcrypt nfsd smbd systemd journal sshd kvm
    rsync cp mv rm dd ls tar umount java postgres mysqld mariadbd dockerd
"""
_WORD = re.compile(r"\w+(?:[.@=+-]\w+)*")
_FIGURE = re.compile(r"[a-z]|[a-z]?\d{1,3}(?:\.\d\d?)?[a-z]?|(?:\d{1,3}[dhms]){2}")  # A6, 2.5, 3m12s
STORAGE_TERM = re.compile(
    r"(?:raid|raidz|draid|md|sd[a-z]|da|ada|nvme|usb)\d*|mirror|stripe|linear|replacing|spares?|cache|logs?"
    r"|special|dedup|data|swap|boot|disks?|pool|zfs|lvm|btrfs|nfs|sata|sas|scsi",
    re.IGNORECASE,
)
"""A host, guest or user with such a name keeps it, since to replace the word would garble pools and logs."""


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


_SAFE = {
    *words_of(" ".join([_OF_STATUS_LINES, _OF_PLACES, *map(os.strerror, errno.errorcode)])),
    *KINDS,
    *FLEET_KINDS,
}


def is_safe(word: str) -> bool:
    return word in _SAFE or bool(_FIGURE.fullmatch(word) or STORAGE_TERM.fullmatch(word))


_ORDINARY = {*words_of(_OF_NAMES), *words_of(_OF_PROGRAMS)}
_DEVICE_OR_STAND_IN = re.compile(
    r"(?:x?v|s)d[a-z]\d*|mpath[a-z]{1,2}\d*|nvme\d+n\d+|\d{1,4}"
    r"|(?:SERIAL|WWN|HOST|ADDRESS|USER|DATASET|FILE|UUID|URL|MAIL|IQN|MAC|TEXT|NAME)\d{3,}"
)


def is_ordinary(word: str) -> bool:
    """Say whether a word of a mount, a label or a program's name is one that many machines have."""
    stem = re.sub(r"\d{1,3}$", "", word.casefold())
    return stem in _ORDINARY or is_safe(stem) or bool(_DEVICE_OR_STAND_IN.fullmatch(word))
