"""The inputs are written from the formats of Linux's /proc and sysfs, and of QEMU's options."""

import socket
import sys

import pytest

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.servers import ServerSource, parse_nfs_mounts
from baytop.collectors.linux.tcp_sockets import round_trips
from baytop.collectors.linux.virtual_machines import VirtualMachineSource, parse_command_line
from baytop.collectors.own_identity import IdentitySource
from baytop.engine.samples.host_relations import Identity, Servers, VirtualMachine, VirtualMachines

UUID = "0b1c2d3e-0000-4000-8000-00000000abcd"


def test_an_nfs_mount_gives_its_servers_address_and_not_the_clients():
    text = (
        "nas:/tank /mnt/my\\040vms nfs4 rw,vers=4.2,proto=tcp,clientaddr=192.0.2.9,addr=192.0.2.1 0 0\n"
        "nas:/old /old nfs rw,vers=3,port=2050,mountaddr=192.0.2.3,mountport=9,addr=2001:db8::1 0 0\n"
        "nfsd /proc/fs/nfsd nfsd rw 0 0\n"
    )
    assert list(parse_nfs_mounts(text)) == [("/mnt/my vms", "192.0.2.1", 2049), ("/old", "2001:db8::1", 2050)]


def test_an_iscsi_disk_gives_its_portal(tree, rig):
    tree.add_disk("sda", serial="LOCAL")
    tree.add_disk("sdb", serial="LUN1", parent="platform/host7/session12")
    tree.write("/sys/class/iscsi_connection/connection12:0/persistent_address", "192.0.2.1\n")
    state = rig(LinuxDisks, ServerSource).step()
    assert state.facts.get(Servers) == Servers((), (("LUN1", "192.0.2.1"),))


@pytest.mark.skipif(sys.platform != "linux", reason="it asks the running kernel")
def test_tcp_gives_the_round_trip_to_a_port():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        info = client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 104)
        found = list(round_trips(socket.AF_INET, server.getsockname()[1]))
    assert found == [("127.0.0.1", int.from_bytes(info[68:72], sys.byteorder), 0)]
    assert 0 < found[0][1] < 1_000_000


@pytest.mark.parametrize(
    "words",
    [
        f"/usr/bin/kvm -id 100 -name web,debug-threads=on -smbios type=1,uuid={UUID} -serial none "
        "-device scsi-hd,drive=drive-scsi0,serial=Z1 -device virtio-net-pci,mac=BC:24:11:00:00:01,netdev=net0",
        f"qemu-system-x86_64 -name guest=web,debug-threads=on -uuid {UUID.upper()} "
        '-device {"driver":"virtio-blk-pci","serial":"Z1"} -device {"driver":"e1000","mac":"bc:24:11:00:00:01"}',
    ],
    ids=["proxmox", "libvirt"],
)
def test_a_guest_is_known_by_its_uuid_addresses_and_serials(words):
    expected = VirtualMachine(
        "web", UUID, ("bc:24:11:00:00:01",), ("Z1",), id="100" if " -id " in words else ""
    )
    assert parse_command_line(words.replace(" ", "\0")) == expected


def test_a_guests_open_disk_is_listed(tree, rig):
    tree.add_disk("sda")
    tree.write("/proc/41/comm", "qemu-system-x86\n")
    tree.write("/proc/41/cmdline", "qemu-system-x86_64\0-name\0web\0")
    tree.path("/proc/41/fd").mkdir()
    tree.path("/proc/41/fd/9").symlink_to("/dev/sda")
    tree.write("/proc/42/comm", "qemu-ga\n")
    (guest,) = rig(LinuxDisks, VirtualMachineSource).step().facts.get(VirtualMachines).machines
    assert (guest.name, guest.devices) == ("web", ("/dev/sda",))


def test_a_machine_is_not_known_by_loopback(tree, rig):
    tree.write("/sys/class/dmi/id/product_uuid", UUID.upper())
    identity = rig(IdentitySource).step().facts.get(Identity)
    assert identity.uuid == UUID
    assert not {"127.0.0.1", "::1"} & set(identity.addresses)
