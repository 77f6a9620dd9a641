"""An md array or LVM volume whose contents are known, printed as the kernel would. It shares no logic with baytop.

Written from Linux's drivers/md: md.c, raid10.c, dm-raid.c and dm-raid1.c.
"""

from itertools import combinations

PARITY = {"raid5": 1, "raid6": 2}


class ArrayModel:
    def __init__(self, random, family):
        self.random = random
        self.level = random.choice(["raid1", "raid5", "raid6", "raid10", *(["mirror"] * (family == "lvm"))])
        count = random.randint(*{"raid5": (3, 5), "raid6": (4, 6), "raid10": (4, 6)}.get(self.level, (2, 4)))
        self.near, self.far = random.choice([(2, 1), (2, 1), (3, 1), (1, 2)]) if family == "md" else (2, 1)
        self.disks = [f"sd{letter}" for letter in random.sample("abcdefgh", count)]
        self.slots = ["whole"] * count
        """Each is whole, rebuilding, failed or absent."""
        self.syncing = random.random() < 0.25
        """In the first sync, or after a crash, only the first copy counts and parity does not."""
        states = ("failed",) if self.level == "mirror" else ("rebuilding", "rebuilding", "failed", "absent")
        for slot in random.sample(range(count), 0 if self.syncing else random.randint(0, 3) % count):
            if self._readable({slot}):
                self.slots[slot] = random.choice(states)

    def _readable(self, pulled):
        count = len(self.slots)
        kept = {slot for slot, state in enumerate(self.slots) if state == "whole" and slot not in pulled}
        if self.level in PARITY:
            return len(kept) >= count - (0 if self.syncing else PARITY[self.level])
        if self.level == "raid10":
            chunks = [
                [
                    (chunk * self.near + near + far * self.near) % count
                    for far in range(self.far)
                    for near in range(self.near)
                ]
                for chunk in range(count)
            ]
        else:
            chunks = [list(range(count))]
        return all(kept.intersection(copies[:1] if self.syncing else copies) for copies in chunks)

    def margin(self, without=None):
        gone = {self.disks.index(without)} if without else set()
        slots = range(len(self.slots))
        for count in range(len(self.slots) + 1):
            if not all(self._readable(gone.union(more)) for more in combinations(slots, count)):
                return count - 1
        raise AssertionError("an array cannot lose every disk")

    def as_mdstat(self):
        """Returns the text, and the files of the array's folder in sysfs."""
        count, files, members = len(self.slots), {}, []
        numbers = self.random.sample(range(count + 2), count)  # they follow neither slot nor age
        for slot, (disk, state) in enumerate(zip(self.disks, self.slots)):
            if state != "absent":
                members.append(f"{disk}[{numbers[slot]}]{'(F)' if state == 'failed' else ''}")
                files[f"dev-{disk}/state"] = {"whole": "in_sync", "rebuilding": "spare", "failed": "faulty"}[
                    state
                ]
                files[f"dev-{disk}/slot"] = "none" if state == "failed" else str(slot)
        copies = f"{self.near} near-copies" if self.far == 1 else f"{self.far} far-copies"
        layout = f"512K chunks {copies} " if self.level == "raid10" else ""
        marks = "".join("U" if state == "whole" else "_" for state in self.slots)
        action = "resync" if self.syncing else "recovery" if "rebuilding" in self.slots else None
        running = f"[>....................]  {action} =  1.0% (10/1000) finish=9.5min speed=80K/sec"
        progress = self.random.choice([running, running, "\tresync=DELAYED"]) if action else ""
        files["sync_action"] = {"resync": "resync", "recovery": "recover", None: "idle"}[action]
        files["resync_start"] = "20" if self.syncing else "none"
        head = f"md0 : active {self.level} {' '.join(members)}"
        return (
            f"{head}\n      1000 blocks super 1.2 {layout}[{count}/{marks.count('U')}] [{marks}]\n      {progress}\n",
            files,
        )

    def as_dm_status(self):
        count = len(self.slots)
        letters = "".join(
            {"whole": "A", "rebuilding": "a", "failed": "D", "absent": "-"}[state] for state in self.slots
        )
        done = 20 if self.syncing or "a" in letters else 2048
        if self.level == "mirror":
            legs = " ".join(f"253:{number}" for number in range(count))
            return f"vg-lv: 0 2097152 mirror {count} {legs} {done}/2048 1 {letters} 3 disk 253:9 A"
        action = "resync" if self.syncing else "recover" if "a" in letters else "idle"
        if self.syncing:
            letters = self.random.choice([letters, letters.lower()])  # old kernels say A too early
        level = {"raid5": "raid5_ls", "raid6": "raid6_zr"}.get(self.level, self.level)
        return f"vg-lv: 0 2048 raid {level} {count} {letters} {done}/2048 {action} 0 0 -"
