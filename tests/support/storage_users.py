"""Datasets and processes for a stand-in Linux machine, written from the kernel's and OpenZFS's formats."""

KSTATS = "/proc/spl/kstat/zfs"
MOUNTS = {
    21: ("/", "ext4", "/dev/sda1"),
    50: ("/tank/a", "zfs", "tank/a"),
    51: ("/tank/b c", "zfs", "tank/b c"),
}


def named_kstat(values):
    rows = (f"{name:31} {7 if isinstance(value, str) else 4:<4} {value}" for name, value in values.items())
    return "\n".join(["38 1 0x01 7 2160 6163484153 9917404432", f"{'name':31} type data", *rows])


def write_objset(tree, number, name, written=0, read=0, **more):
    counts = {"writes": written >> 12, "nwritten": written, "reads": read >> 12, "nread": read, "nunlinks": 0}
    path = f"{KSTATS}/{name.partition('/')[0]}/objset-{number:#x}"
    tree.write(path, named_kstat({"dataset_name": name, **counts, **more}))


def mountinfo():
    def escaped(text):
        return text.replace(" ", r"\040")

    return "\n".join(
        f"{number} 1 0:{number} / {escaped(point)} rw,relatime shared:1 - {kind} {escaped(source)} rw"
        for number, (point, kind, source) in MOUNTS.items()
    )


def write_process(tree, pid, name, written=0, uid=0, cgroup="0::/user.slice", files=()):
    """`files` are the targets of its descriptors, each with the id of its mount."""
    folder, new = f"/proc/{pid}", not tree.path(f"/proc/{pid}").exists()
    tree.write(f"{folder}/io", f"rchar: 1\nread_bytes: 0\nwrite_bytes: {written}")
    if new:
        tree.write(f"{folder}/stat", f"{pid} ({name}) S 1 1 1 0 0 0 {'0 ' * 12}100 0 0")
    if new and files:
        tree.write(f"{folder}/status", f"Name:\t{name}\nUid:\t0\t{uid}\t0\t{uid}")
        tree.write(f"{folder}/cgroup", cgroup)
        tree.write(f"{folder}/mountinfo", mountinfo())
        tree.path(f"{folder}/fd").mkdir()
        for number, (target, mount) in enumerate(files, 3):
            tree.path(f"{folder}/fd/{number}").symlink_to(target)
            tree.write(f"{folder}/fdinfo/{number}", f"pos:\t0\nflags:\t0100002\nmnt_id:\t{mount}")
