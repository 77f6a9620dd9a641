"""Measures the tables of kernel messages against the kernel's own source.

    python -m benchmarks.kernel_messages linux-source-6.12 [--list OUTCOME]

It lists each call that logs at level err or worse, fills its format with made-up values, and reads it as baytop would.
A message is understood if a row gives it a meaning, and harmless if a row leaves it out. Of the rest, the floor raises
a finding for those that name a part or a storage driver, when they repeat; the others are only events. Messages that
are put together from several calls, or through a driver's own macro that is not listed here, are missed.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from baytop.collectors.kernel_lines.reader import LineReader
from baytop.collectors.kernel_lines.tables import LINUX
from baytop.collectors.kernel_lines.unknown import ERROR

HBAS = ("mpt3sas/*", "mpi3mr/*", "megaraid/megaraid_sas*", "hpsa", "smartpqi/*", "aacraid/*", "libsas/*")
SUBSYSTEMS = {
    "libata": ["drivers/ata/lib*", "drivers/ata/ahci"],
    "SCSI": ["drivers/scsi/sd", "drivers/scsi/sd_zbc", "drivers/scsi/scsi_[els][ric][rba]*"],
    "HBAs": [f"drivers/scsi/{name}" for name in HBAS],
    "NVMe": ["drivers/nvme/host/*"],
    "usb-storage": [f"drivers/usb/storage/{name}" for name in ("usb", "uas", "transport", "scsiglue")],
    "mmc": ["drivers/mmc/core/*", "drivers/mmc/host/sdhci", "drivers/mmc/host/cqhci*"],
    "md": ["drivers/md/md*", "drivers/md/raid*"],
    "dm": ["drivers/md/dm*", "drivers/md/persistent-data/*"],
    "bcache": ["drivers/md/bcache/*"],
    "iSCSI": ["drivers/scsi/libiscsi*", "drivers/scsi/iscsi_tcp", "drivers/scsi/scsi_transport_iscsi"],
    "ext4": ["fs/ext4/*", "fs/jbd2/*"],
    "XFS": ["fs/xfs/*", "fs/xfs/libxfs/*"],
    "btrfs": ["fs/btrfs/*"],
}
OUTCOMES = ("understood", "harmless", "floor", "only an event")
LEVELS = {"emerg": 0, "alert": 1, "crit": 2, "err": 3, "warn": 4, "notice": 5, "info": 6}
PCI = "0000:01:00.0"
# What a logging call puts before its format. The first whose pattern matches "FILE CALL" wins.
PREFIXES = {
    r" ata_dev_": "ata1.00: ",
    r" ata_(link|port)_": "ata1: ",
    r" (sd(_first)?|scmd)_printk": "sd 0:0:0:0: [sda] ",
    r" sdev_printk": "sd 0:0:0:0: ",
    r" shost_printk": "scsi host0: ",
    r"mpt3sas.* ioc_": "mpt3sas_cm0: ",
    r"mpi3mr.* ioc_": "mpi3mr0: ",
    r" iscsi_(cls_)?conn_printk": " connection1:0: ",
    r" iscsi_(cls_)?session_printk": " session1: ",
    r" DM[A-Z]": "device-mapper: {target}: ",
    r" ext4_msg": "EXT4-fs (sda1): ",
    r" (?i:ext4_error)": "EXT4-fs error (device sda1): function:1: comm cp: ",
    r" ext4_warning": "EXT4-fs warning (device sda1): function:1: ",
    r" xfs_(emerg|alert|crit|err|warn|notice|info)(_ratelimited|_tag|_once)?$": "XFS (sda1): ",
    r" btrfs_(emerg|alert|crit|err|warn|notice|info)(_rl|_in_rcu)*$": "BTRFS {level} (device sda1): ",
    r"/nvme/.* dev_": "nvme nvme0: ",
    r"/usb/.* dev_": "usb 2-1: ",
    r"/mmc/.* dev_": "mmcblk mmc0:0001: ",
    r"/ata/.* dev_": f"ahci {PCI}: ",
    r"/megaraid/.* dev_": f"megaraid_sas {PCI}: ",
    r"/hpsa.* dev_": f"hpsa {PCI}: ",
    r"/scsi/\w+/.* dev_": f"{{folder}} {PCI}: ",
    r"/bcache/.* pr_": "bcache: function() ",
    r"/libsas/.* pr_": "sas: ",
    r"/nvme/.* pr_": "nvme: ",
    r" (pr_|printk)": "",
}
# What a string stands for, by the words in its argument.
STRINGS = {
    r"mdname": "md0",
    r"mmc_hostname": "mmc0",
    r"(req|md)->.*disk_name": "mmcblk0",
    r"btrfs_dev_name|rcu_str_deref": "/dev/sda1",
    r"ioc->name": "mpt3sas_cm0",
    r"dm_device_name|_device_name": "253:0",
    r"j_devname": "sda1-8",
    r"disk_name|s_id": "sda1",
    r"": "word",
}
_LITERAL = r'"(?:[^"\\\n]|\\.)*"'
_CALL = re.compile(
    rf'\b(\w*(?i:printk|_msg|emerg|alert|crit|err|warn|notice|info)\w*)\(([^;"{{}}]*?)((?:{_LITERAL}\s*)+)([^;]*);'
)
CONVERSION = re.compile(r"%[-+ #0]*[\d*]*(?:\.[\d*]+)?(?:hh?|ll?|[zLt])?(p[a-zA-Z]*|[a-zA-Z])")


def messages(kernel, patterns):
    """Yield the level, the prefix, the format and the arguments of each message in these files."""
    for path in sorted({path for pattern in patterns for path in kernel.glob(f"{pattern}.c")}):
        source = path.read_text(errors="replace")
        target = re.search(r'#define\s+DM_MSG_PREFIX\s+"(.*)"', source)
        for call, before, literals, after in _CALL.findall(source):
            place = f"/{path.relative_to(kernel)} {call}"
            prefix = next((prefix for pattern, prefix in PREFIXES.items() if re.search(pattern, place)), None)
            named = re.search("|".join(LEVELS), "".join(re.findall(r"KERN_\w+", before) or call).lower())
            if prefix is not None and named:
                word = {"err": "error", "warn": "warning", "crit": "critical"}.get(named[0], named[0])
                prefix = prefix.format(target=target and target[1], level=word, folder=path.parent.name)
                text = "".join(each[1:-1] for each in re.findall(_LITERAL, literals))
                text = text.replace('\\"', '"').replace("\\n", " ").replace("\\t", " ").strip()
                level = LEVELS["crit" if call.lower().startswith("ext4_error") else named[0]]
                yield level, prefix, text, re.split(r",(?![^(]*\))", after)[1:]


def filled(text, arguments):
    arguments = iter(arguments)

    def value(conversion):
        argument = next(arguments, "")
        if conversion[1] == "s":
            return next(word for pattern, word in STRINGS.items() if re.search(pattern, argument))
        return "sda1" if conversion[1] == "pg" else "1"

    return CONVERSION.sub(value, text)


def outcome(text, level):
    line = LineReader(LINUX).take(0.0, text, level)
    if line is None or line.harmless:
        return "harmless"
    if not line.category.startswith("unknown"):
        return "understood"
    return "floor" if line.part or "driver" in line.fields else "only an event"


def errors(kernel, patterns):
    """Return the level of each distinct message that is an error."""
    found = messages(kernel, patterns)
    return {prefix + filled(text, values): level for level, prefix, text, values in found if level <= ERROR}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernel", type=Path, help="the folder of a kernel's source")
    parser.add_argument("--list", choices=OUTCOMES, help="print the messages with this outcome")
    options = parser.parse_args()
    if not (options.kernel / "drivers").is_dir():
        parser.error(f"{options.kernel} is no kernel's source: it has no folder called drivers")
    counts = {}
    for name, patterns in SUBSYSTEMS.items():
        outcomes = {text: outcome(text, level) for text, level in errors(options.kernel, patterns).items()}
        counts[name] = Counter(outcomes.values())
        for text in (text for text, each in outcomes.items() if each == options.list):
            print(f"{name}: {text}")
    counts["all"] = sum(counts.values(), Counter())
    print(f"{'':12}{'messages':>9}", *(f"{each:>14}" for each in OUTCOMES))
    for name, count in counts.items():
        total = sum(count.values())
        print(f"{name:12}{total:9}", *(f"{count[each] / max(1, total):14.0%}" for each in OUTCOMES))


if __name__ == "__main__":
    main()
