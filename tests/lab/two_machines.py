"""The lab as several machines: the VM, a client in a namespace of it, and this machine as its hypervisor."""

import json
import runpy
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from baytop.stream.format.chunks import StreamError
from baytop.stream.recording.reader import Recording
from tests.lab.machine import HERE, PEER
from tests.support.command import BAYTOP
from tests.support.waiting import wait_for

NAS_LAB = runpy.run_path(str(HERE / "nas-lab"))
SERVER = "198.51.100.1"
IN_CLIENT = "nsenter -m -u -n -t $(cat /run/client.pid)"
_SSH = """
import os, shlex, sys
*options, host, command = sys.argv[1:]
if host == "client":
    command = {in_client!r} + " " + command
os.execv({ssh!r}, ["ssh", *{login!r}, *options, "root@127.0.0.1", command])
"""
# The client has a name, mounts and a network of its own, and sees none of the server's storage.
_CLIENT = f"""
hostname client
for folder in /sys/block /sys/class/enclosure /proc/spl /sys/module/zfs; do mount -t tmpfs none $folder; done
for file in /proc/mdstat /dev/zfs $(command -v zpool zfs); do mount --bind /dev/null $file; done
mount {SERVER}:/tank /mnt/nfs
echo $$ >/run/client.pid
exec sleep 900
"""


def lead_ssh_to_the_lab(programs):
    """Afterwards `ssh client` leads to the client, and any other name to the VM."""
    state = json.loads((NAS_LAB["RUN"] / "state.json").read_text())
    login = ["-F", "none", "-i", state["key"], "-p", str(state["port"]), "-o", "ConnectTimeout=90"]
    login += ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"]
    script = programs.folder / "ssh.py"
    script.write_text(_SSH.format(in_client=IN_CLIENT, ssh=shutil.which("ssh"), login=login))
    programs.add("ssh", f'exec {sys.executable} {script} "$@"')


@contextmanager
def nfs_client(lab):
    """A client that writes synchronously to the VM's `tank`, ten times a second at most."""
    load = (
        "fio --thread --name=load --filename=/mnt/nfs/load --size=4M --rw=write --bs=4k --direct=1 --sync=1"
    )
    try:
        lab.run("cat >/run/client.sh", data=_CLIENT.encode())
        lab.run(
            f"""systemctl -q unmask nfs-server; systemctl start nfs-server; mkdir -p /mnt/nfs
            exportfs -o rw,no_root_squash,fsid=1 {PEER}:/tank; rm -f /run/client.pid
            setsid -f nsenter --net=/run/netns/peer unshare -m -u sh /run/client.sh >/run/client.log 2>&1
            timeout 60 sh -c 'until [ -s /run/client.pid ]; do sleep 1; done'
            {IN_CLIENT} grep -q ' nfs' /proc/self/mounts || {{ cat /run/client.log; exit 1; }}
            {IN_CLIENT} {load} --thinktime=100ms --time_based --runtime=600 >/dev/null 2>&1 &
            echo $! >/run/load.pid"""
        )
        yield
    finally:
        lab.control("throttle", "NVME0")
        lab.run(
            f"""tc qdisc del dev lab0 root; kill $(cat /run/load.pid); sleep 2
            {IN_CLIENT} umount -l /mnt/nfs; kill $(cat /run/client.pid); exportfs -u {PEER}:/tank; rm -f /tank/load""",
            None,
        )


@contextmanager
def clock_ahead(lab, seconds):
    lab.run(f"date -s '{seconds} seconds'")
    try:
        yield
    finally:
        lab.run(f"date -s '{seconds} seconds ago'")


def _run(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout.strip()


@contextmanager
def hosted_disk(lab, folder):
    """Gives the VM a disk on a loop device, and writes to it. Yields that device, and a way to stall it."""
    qmp, mountpoint = NAS_LAB["qmp"], folder / "under"
    mountpoint.mkdir()
    with ExitStack() as undo:
        _run("mkfs.ext4", "-q", folder / "under.img", "128M")
        _run("mount", "-o", "loop", folder / "under.img", mountpoint)
        undo.callback(_run, "umount", "-l", mountpoint)
        _run("truncate", "-s", "64M", mountpoint / "disk.img")
        device = _run("losetup", "--find", "--show", mountpoint / "disk.img")
        undo.callback(_run, "losetup", "-d", device)
        node = {"node-name": "nHOSTED"}
        qmp("blockdev-add", driver="host_device", filename=device, cache={"direct": True}, **node)
        undo.callback(lambda: (lab.run("sleep 2"), qmp("blockdev-del", **node)))
        qmp("device_add", driver="scsi-hd", id="HOSTED", drive="nHOSTED", serial="HOSTED", bus="hba1.0")
        undo.callback(qmp, "device_del", id="HOSTED")
        NAS_LAB["wait_for_disks"](["HOSTED"])
        lab.run(
            "fio --thread --name=load --filename=$(disk HOSTED) --rw=write --bs=4k --direct=1 --thinktime=100ms "
            "--time_based --runtime=600 >/dev/null 2>&1 & echo $! >/run/load.pid"
        )
        undo.callback(lab.run, "kill $(cat /run/load.pid); sleep 2", None)

        def stall(seconds):
            """It has a session of its own, so that it thaws even if the test is ended."""
            script = 'fsfreeze -f "$0"; sleep "$1"; fsfreeze -u "$0"'
            subprocess.run(["sh", "-c", script, mountpoint, str(seconds)], check=True, start_new_session=True)

        yield device.removeprefix("/dev/"), stall


class Recorders:
    """Runs a `baytop record` for each path, with its flags. The recordings are kept."""

    def __init__(self, flags_by_path):
        self._paths, self._processes = list(flags_by_path), []
        for path, flags in flags_by_path.items():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            self._processes.append(
                subprocess.Popen([*BAYTOP, "record", path, *flags], stdin=subprocess.DEVNULL)
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.send_signal(signal.SIGTERM)
        for process in self._processes:
            process.wait(60)

    def observe(self, seconds, files=None):
        """Waits until every host has been recorded for so much longer."""
        for_each = files or self._paths
        end = max(wait_for(lambda path=path: _end_of(path), 180) for path in for_each) + seconds
        wait_for(lambda: min(map(_end_of, for_each)) >= end, seconds + 60)


def _end_of(path):
    time.sleep(0.3)  # the VM needs the CPU
    try:
        with Recording(str(path)) as recording:
            return recording.segments[-1].end
    except StreamError:
        return 0.0
