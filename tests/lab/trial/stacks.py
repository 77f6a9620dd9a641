"""Random stacks, from disks to a mount, and the commands that build, mend and remove them."""

from dataclasses import dataclass, replace

REDUNDANT = ("md raid1", "md raid5", "lvm raid1", "zfs mirror", "zfs raidz", "btrfs raid1")
LEGS = {"one disk": 1, "zfs disk": 1, "lvm linear": 2, "bcache": 2, "md raid5": 3, "zfs raidz": 3}
LEGS = dict.fromkeys(REDUNDANT, 2) | LEGS
MEGABYTES = 480


def luks(lower, name):
    formatting = f"cryptsetup -q luksFormat --type luks1 -i 10 {lower} /root/key"
    return f"{formatting}; cryptsetup open -d /root/key {lower} {name}"


def shim(lower, name):
    """A device-mapper layer that a fault can be put into. Its offset hides its content from the device below."""
    return f'dmsetup create {name} --table "0 $(($(blockdev --getsz {lower}) - 4096)) linear {lower} 2048"'


@dataclass(frozen=True)
class Leg:
    serial: str
    bus: str
    """hba0, hba1, both, or sas for a disk that is always there."""
    layers: tuple[str, ...]

    @property
    def paths(self):
        buses = {"sas": [], "both": ["hba0", "hba1"]}.get(self.bus, [self.bus])
        return dict(zip((self.serial, f"{self.serial}.2"), buses))

    @property
    def disk(self):
        wwn = f"5000c500{self.serial.encode()[-4:].hex()}"
        return f"/dev/disk/by-id/{'dm-uuid-mpath-3' if self.bus == 'both' else 'wwn-0x'}{wwn}"

    def name_of(self, layer):
        return f"{layer}{self.serial[-4:].lower()}"

    @property
    def devices(self):
        above = (
            f"{self.disk}-part1" if it == "partition" else f"/dev/mapper/{self.name_of(it)}"
            for it in self.layers
        )
        return [self.disk, *above]

    @property
    def top(self):
        return self.devices[-1]

    def build(self):
        makers = {"partition": lambda disk, _: f"sgdisk -n1::0 {disk}", "luks": luks, "shim": shim}
        steps = [f"appear {self.disk}"]
        for layer, lower, upper in zip(self.layers, self.devices, self.devices[1:]):
            steps += [makers[layer](lower, self.name_of(layer)), f"appear {upper}"]
        return steps + [f"wipefs -qaf {self.top}"] * (self.bus == "sas")  # ZFS leaves labels at the far end

    def remove(self):
        mapped = [self.name_of(layer) for layer in reversed(self.layers) if layer != "partition"]
        steps = [f"dmsetup remove --retry {name}" for name in mapped]
        if self.bus == "sas":
            steps += [f"wipefs -qaf {self.disk}-part* {self.disk}", f"wipefs -qaf {self.disk}"]
            steps += [
                f"dd if=/dev/zero of={self.disk} bs=1M count=8 oflag=direct",
                f"blockdev --rereadpt {self.disk}",
            ]
        return steps + [f"multipath -f $(dmsetup info -co name --noheadings {self.disk})"] * (
            self.bus == "both"
        )


@dataclass(frozen=True)
class Stack:
    name: str
    legs: tuple[Leg, ...]
    array: str
    layers: tuple[str, ...]
    """Between the array and the file system."""
    file_system: str

    def __str__(self):
        legs = " + ".join("/".join([leg.serial, leg.bus, *leg.layers]) for leg in self.legs)
        return " > ".join([legs, self.array, *self.layers, self.file_system])

    @property
    def mount(self):
        return f"/srv/{self.name}"

    @property
    def is_redundant(self):
        return self.array in REDUNDANT

    @property
    def family(self):
        return self.array.split()[0]

    def name_of(self, layer):
        return f"{layer}{self.name}"

    def with_leg(self, old, new):
        return replace(self, legs=tuple(new if leg == old else leg for leg in self.legs))

    def _array(self):
        """Return the commands that make it, its device, and those that remove it."""
        name, tops = self.name, " ".join(leg.top for leg in self.legs)
        kind = self.array.split()[-1]
        if self.family == "md":
            options = f"-qR --assume-clean -l {kind} -n {len(self.legs)} --size {MEGABYTES - 20}M"
            return (
                f"mdadm --create /dev/md/{name} {options} {tops}",
                f"/dev/md/{name}",
                f"mdadm -qS /dev/md/{name}",
            )
        if self.family == "lvm":
            options = "--type raid1 -m1 --nosync -L 440M" if kind == "raid1" else "-l 100%FREE"
            making = f"vgcreate -qy {name} {tops}; lvcreate -qy {options} -n all {name}"
            return making, f"/dev/{name}/all", "true"
        if self.family == "zfs":
            options = "-f -m none -o cachefile=none -O compression=off -O primarycache=metadata"
            return (
                f"zpool create {options} {name} {kind.replace('disk', '')} {tops}",
                "",
                f"zpool destroy -f {name}",
            )
        if self.family == "bcache":
            making = f"modprobe bcache; make-bcache --wipe-bcache -B {self.legs[0].top} -C {self.legs[1].top}"
            making += "".join(f"; echo {leg.top} >/sys/fs/bcache/register_quiet || true" for leg in self.legs)
            holders = f"/sys/class/block/$(basename $(realpath {self.legs[0].top}))/holders"
            making += f'; appear "{holders}/bcache*"; ln -sf /dev/$(ls {holders}) /dev/{name}'
            own = f"/sys/block/$(basename $(realpath /dev/{name}))/bcache"
            # The cache is found by its own device, since the backing disk may have been pulled.
            cache = f"/sys/class/block/$(basename $(realpath {self.legs[1].top}))/bcache/set"
            return making, f"/dev/{name}", f"echo 1 | tee {cache}/stop {own}/stop; rm /dev/{name}; sleep 3"
        return "true", self.legs[0].top, "true"

    def _steps(self):
        """Yield the commands that make the array and each layer above it, with its device."""
        making, device, _ = self._array()
        yield making, device
        for layer in self.layers:
            name = self.name_of(layer)
            group = f"vgcreate -qy {name} {device}; lvcreate -qy -n data"
            making, device = {
                "luks": (luks(device, name), f"/dev/mapper/{name}"),
                "shim": (shim(device, name), f"/dev/mapper/{name}"),
                "lvm": (f"{group} -L 400M {name}", f"/dev/{name}/data"),
                "thin": (f"{group} -L 200M -V 400M -T {name}/pool", f"/dev/{name}/data"),
                "zvol": (f"zfs create -sV 320M {self.name}/volume", f"/dev/zvol/{self.name}/volume"),
            }[layer]
            yield f"{making}; appear {device}", device

    @property
    def device(self):
        return [device for _, device in self._steps()][-1]

    def build(self):
        steps = [step for leg in self.legs for step in leg.build()] + [step for step, _ in self._steps()]
        devices = self.device
        if self.family == "btrfs":
            devices = "-d raid1 -m raid1 " + " ".join(leg.top for leg in self.legs)
        if self.file_system == "zfs":
            steps += [f"zfs create -o mountpoint={self.mount} {self.name}/data"]
        else:
            quick = {"ext4": "-F -E nodiscard,lazy_journal_init", "xfs": "-fK", "btrfs": "-fK"}[
                self.file_system
            ]
            steps += [
                f"mkfs.{self.file_system} -q {quick} {devices}",
                f"mkdir -p {self.mount}",
                self.mounting,
            ]
        return [*steps, f"cp /dev/shm/load {self.mount}; sync {self.mount}/load"]

    @property
    def mounting(self):
        return f"mount {'-o errors=remount-ro' * (self.file_system == 'ext4')} {self.device} {self.mount}"

    def remove(self):
        # LVM itself would have to read the disks that have failed.
        unused = f"dmsetup info -c --noheadings -o name -S 'open=0 && name=~{self.name}' | grep {self.name}"
        left = f"dmsetup ls | grep -q {self.name}"
        mapped = f"for n in $(seq 20); do {left} || break; {unused} | xargs -r dmsetup remove; done"
        legs = (step for leg in self.legs for step in leg.remove())
        return [f"umount {self.mount}", mapped, self._array()[2], *legs]

    def replacing(self, old, new):
        """Return the commands that put one leg in the place of another, and wait until it is filled."""
        name, place = self.name, self.legs.index(old)
        if self.family == "zfs":
            guid = f"$(zpool status -g {name} | awk '$1 ~ /^[0-9]+$/ && length($1) > 9 && n++ == {place + 1} {{ print $1 }}')"
            return [f"zpool replace -wf {name} {guid} {new.top}"]
        if self.family == "btrfs":
            return [f"btrfs replace start -Bfr {place + 1} {new.top} {self.mount}"]
        if self.family == "md":
            md = f"mdadm -q /dev/md/{name}"
            leaving = f"{md} --fail {old.top} || {md} --fail detached; sleep 2; {md} --remove failed"
            return [leaving, f"{md} --add {new.top}; sleep 2; mdadm -W /dev/md/{name} || true"]
        filled = f"until lvs -o sync_percent {name}/all | grep -q 100; do sleep 2; done"
        return [f"vgextend -qy {name} {new.top}", f"lvconvert -qy --repair {name}/all {new.top}", filled,
                f"vgreduce -q --removemissing {name}"]  # fmt: skip


def random_stack(random, seed, serials):
    array = random.choice(sorted(LEGS))
    buses = [random.choice(["hba0", "hba1", "hba0", "hba1", "both"]) for _ in range(LEGS[array])]
    # Parity that is assumed clean needs legs that read as zeros.
    needs_zeros = array == "md raid5"
    if not needs_zeros and random.random() < 0.3:
        buses[-1] = "sas"
    below = [layer for layer in ("partition", "luks", "shim") if random.random() < 0.3]
    below = [
        it
        for it in below
        if not (it == "luks" and needs_zeros) and not (it == "partition" and "both" in buses)
    ]
    legs = (Leg(f"SAS{seed % 4}" if bus == "sas" else next(serials), bus, tuple(below)) for bus in buses)
    layers = [layer for layer in ("luks", "shim") if layer not in below and random.random() < 0.4]
    file_system = random.choice(["ext4", "xfs", "btrfs"])
    if array.startswith("zfs"):
        layers, file_system = random.choice([([], "zfs"), ([], "zfs"), (["zvol"], "ext4")])
    elif array.startswith("btrfs"):
        layers, file_system = [], "btrfs"
    elif not array.startswith("lvm"):
        layers += random.choice([[], ["lvm"], ["thin"]])
    return Stack(f"t{seed:05}", tuple(legs), array, tuple(layers), file_system)
