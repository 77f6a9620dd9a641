"""What manages a machine's disks and its boot loader, and so must be used to replace a disk."""

from baytop.collectors.machine import Machine
from baytop.engine.samples.disks import Management

_APPLIANCES = {
    "TrueNAS": ("/usr/bin/midclt", "/usr/local/bin/midclt"),
    "Synology DSM": ("/proc/sys/kernel/syno_hw_version", "/etc/synoinfo.conf"),
    "QNAP": ("/etc/config/uLinux.conf",),
    "Unraid": ("/etc/unraid-version",),
    "XigmaNAS": ("/etc/prd.name",),
    "ASUSTOR ADM": ("/etc/nas.conf",),
    "ReadyNAS": ("/etc/frontview",),
}


def read_management(machine: Machine) -> Management:
    def has(*paths: str) -> bool:
        return any(machine.path(path).exists() for path in paths)

    appliance = next((name for name, paths in _APPLIANCES.items() if has(*paths)), "")
    tools = [tool for tool in ("grub-install", "grub2-install") if has(f"/usr/sbin/{tool}")]
    if has("/etc/kernel/proxmox-boot-uuids"):
        tools = ["proxmox-boot-tool"]
    elif has("/sys/firmware/efi"):
        tools = []
    return Management(appliance or ("TrueNAS" if machine.programs.find("midclt") else ""), "".join(tools[:1]))
