"""The faults of a trial. Each knows where it can be put, how it is caused and cured, and the right answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Truth:
    serials: tuple[str, ...] = ()
    """The disks that the top finding must name, and no others."""
    names: tuple[str, ...] = ("",)
    """Its subject or summary must have one of these."""
    unsound: str = ""
    """The serial of the leg whose copy cannot be relied on."""


def own_legs(stack):
    return [leg for leg in stack.legs if leg.bus in ("hba0", "hba1")]


def can_lose_data(stack):
    """A ZFS pool that has lost its only copy holds on to its devices until a reboot."""
    return stack.is_redundant or stack.family != "zfs"


def shims(stack):
    """Return each with its leg, or None if it is above the array."""
    found = [(leg.name_of("shim"), leg) for leg in stack.legs if "shim" in leg.layers]
    return found + [(stack.name_of("shim"), None)] * ("shim" in stack.layers)


class Fault:
    delays = False

    def __init__(self, bench, place):
        self.bench, self.place, self.stack = bench, place, bench.stack

    def cure(self):
        pass


class NoFault(Fault):
    places = staticmethod(lambda stack: [None])

    def cause(self):
        return None


class SlowDisk(Fault):
    places = staticmethod(lambda stack: [leg for leg in stack.legs if leg.bus != "both"])
    limit = ("--iops", 5)
    delays = True

    def cause(self):
        self.bench.control("throttle", self.place.serial, *self.limit)
        return Truth((self.place.serial,))

    def cure(self):
        self.bench.control("throttle", self.place.serial)


class HungDisk(SlowDisk):
    places = staticmethod(own_legs)
    limit = ("--bps", 1)

    def cause(self):
        super().cause()
        return Truth((self.place.serial,), unsound=self.place.serial)


class FailingDisk(Fault):
    places = staticmethod(lambda stack: own_legs(stack) * can_lose_data(stack))

    def cause(self):
        self.bench.control("fail", self.place.serial)
        return Truth((self.place.serial,), unsound=self.place.serial)

    def cure(self):
        self.bench.replace(self.place)


class PulledDisk(FailingDisk):
    def cause(self):
        self.bench.unplug(self.place.serial)
        return Truth((self.place.serial,), unsound=self.place.serial)


class LostPath(Fault):
    places = staticmethod(
        lambda stack: [(leg, it) for leg in stack.legs if leg.bus == "both" for it in leg.paths]
    )

    def cause(self):
        leg, path = self.place
        self.bench.unplug(path)
        return Truth((leg.serial,), ("path",))

    def cure(self):
        leg, path = self.place
        self.bench.plug(path, leg.paths[path])


class SlowLayer(Fault):
    places = staticmethod(shims)
    delays = True

    def edit(self, change):
        name = self.place[0]
        self.bench.run(
            f"""dmsetup reload {name} --table "$(dmsetup table {name} | sed -E '{change}')\"""",
            f"dmsetup resume --nolockfs {name}",
        )

    def cause(self):
        self.edit(r"s/linear (.*)/delay \1 300/")
        return Truth(names=(self.place[0],))

    def cure(self):
        self.edit(r"s/delay (.*) 300/linear \1/")


class HungLayer(Fault):
    places = staticmethod(shims)
    delays = True

    def cause(self):
        name, leg = self.place
        self.bench.run(f"dmsetup suspend --nolockfs {name}")
        return Truth(names=(name,), unsound=leg.serial if leg else "")

    def cure(self):
        self.bench.run(f"dmsetup resume {self.place[0]}")


class FailingLayer(SlowLayer):
    """Linux does not tell which layer failed a request. The right answer is the member, or a part above."""

    delays = False
    places = staticmethod(
        lambda stack: [
            it for it in shims(stack) if can_lose_data(stack) and (not it[1] or it[1].bus != "sas")
        ]
    )

    def cause(self):
        name, leg = self.place
        self.edit(r"s/linear (.*)/flakey \1 0 3600/")
        if leg and self.stack.is_redundant:
            return Truth((leg.serial,), unsound=leg.serial)
        return Truth(names=(name, self.stack.name, "bcache"))

    def cure(self):
        self.bench.replace(self.place[1])


class CorruptLeg(Fault):
    """Under checksums the leg is known. md can tell only that its legs disagree."""

    @staticmethod
    def places(stack):
        reads_as_zeros = all(leg.bus != "sas" and "luks" not in leg.layers for leg in stack.legs)
        can_tell = stack.family in ("zfs", "btrfs") or (stack.array == "md raid5" and reads_as_zeros)
        return own_legs(stack) * (stack.is_redundant and can_tell)

    def scrub(self, action="check"):
        name = self.stack.name
        return {
            "zfs": f"zpool scrub -w {name}",
            "btrfs": f"btrfs scrub start -B {self.stack.mount} || true",
            "md": f"mdadm --action={action} /dev/md/{name}; sleep 2; mdadm -W /dev/md/{name} || true",
        }[self.stack.family]

    def cause(self):
        self.bench.stop_load()  # md would hand the damage on
        self.bench.run(f"sync -f {self.stack.mount}")  # a scrub reads only what is committed
        self.bench.control("corrupt", self.place.serial)
        self.bench.run(self.scrub())
        if self.stack.family == "md":
            return Truth(names=("md",))
        return Truth((self.place.serial,))

    def cure(self):
        clear = {
            "zfs": f"zpool clear {self.stack.name}",
            "btrfs": f"btrfs device stats -z {self.stack.mount}",
        }
        self.bench.run(self.scrub("repair"), clear.get(self.stack.family, self.scrub()))


class CorruptFileSystem(Fault):
    places = staticmethod(lambda stack: [None] * (stack.file_system in ("ext4", "xfs")))

    def cause(self):
        mount, device = self.stack.mount, self.stack.device
        damage = {
            "ext4": f"debugfs -w -R 'clri 100' {device}",
            "xfs": f"xfs_db -x -c \"inode $inode\" -c 'write -d core.magic 0' {device}",
        }[self.stack.file_system]
        self.bench.stop_load()
        self.bench.run(
            f"touch {mount}/{{1..100}}; inode=$(stat -c %i {mount}/100); umount {mount}",
            damage,
            self.stack.mounting,
            f"! stat {mount}/100",
        )
        return Truth(names=(mount,))

    def cure(self):
        """XFS leaves no sign of a repair, so it is made anew."""
        mending = {"ext4": "e2fsck -fy", "xfs": "mkfs.xfs -qfK"}[self.stack.file_system]
        self.bench.run(
            f"umount {self.stack.mount}", f"{mending} {self.stack.device} || true", self.stack.mounting
        )


class FullVolume(Fault):
    places = staticmethod(lambda stack: [None])

    def cause(self):
        name, mount = self.stack.name, self.stack.mount
        if self.stack.file_system == "zfs":
            quota = f"zfs set quota=$(($(zfs get -Hpo value used {name}/data) + 500000)) {name}/data"
            self.bench.run(f"for n in $(seq 20); do {quota} && exit; done; false")  # the load goes on
            return Truth(names=(f"{name}/data",))
        if "thin" in self.stack.layers:
            pool = f"{self.stack.name_of('thin')}/pool"
            left = f"$(lvs --noheadings -o data_percent {pool} | awk '{{ print int(2 * (97 - $1)) }}')"
            self.bench.run(f"dd if=/dev/zero of={mount}/filler bs=1M count={left} oflag=direct || true")
            return Truth(names=(pool, pool.replace("/", "-")))
        filling = f"fallocate -l $(($(df -B1 --output=avail {mount} | tail -1) - 2000000)) {mount}/filler"
        # btrfs refuses what it says is free, if its metadata must grow too.
        self.bench.run(f"{filling} || dd if=/dev/zero of={mount}/filler bs=1M oflag=direct || true")
        return Truth(names=(mount,))

    def cure(self):
        mount = self.stack.mount
        freeing = f"rm {mount}/filler; sync -f {mount}; sleep 2; fstrim {mount} || true"
        self.bench.run(
            f"zfs set quota=none {self.stack.name}/data" if self.stack.file_system == "zfs" else freeing
        )


FAULTS = (
    *(NoFault, NoFault, SlowDisk, HungDisk, FailingDisk, PulledDisk, LostPath),
    *(SlowLayer, HungLayer, FailingLayer, CorruptLeg, CorruptFileSystem, FullVolume),
)
