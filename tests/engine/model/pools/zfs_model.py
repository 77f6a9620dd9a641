"""A ZFS pool whose contents are known, and what can happen to it. It shares no logic with baytop.

Data is a numbered series of writes. Each disk has the set of those that it lacks, as OpenZFS's dirty time log does.
"""

from dataclasses import dataclass, field
from typing import Optional

START = 1_772_445_600


@dataclass(eq=False)
class Node:
    kind: str
    """disk, dspare, mirror, raidz, draid, replacing or spare."""
    name: str = ""
    children: list = field(default_factory=list)
    parity: int = 0
    state: str = "ONLINE"
    lacks: set = field(default_factory=set)
    errors: list = field(default_factory=lambda: [0, 0, 0])
    written: bool = False
    """The running scan has written to it, which is all that zpool's mark says."""
    deferred: bool = False
    attached: bool = False

    @property
    def works(self):
        return self.state in ("ONLINE", "DEGRADED")

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]

    def to_spare(self, write, without=None):
        """How many more children could be lost with this write still readable. Negative if it is not."""
        if not self.children:
            return 0 if self.works and write not in self.lacks and self.name != without else -1
        holding = sum(child.to_spare(write, without) >= 0 for child in self.children)
        if self.kind in ("raidz", "draid"):
            return holding - (len(self.children) - self.parity)
        return holding - 1 if self.kind == "mirror" else min(0, holding - 1)


@dataclass
class ModelScan:
    started: int
    rebuilds: Optional[Node]
    ended: Optional[int] = None
    errors: int = 0


class ZfsModel:
    def __init__(self, random):
        self.random, self.now, self.writes = random, START, 1
        self.disks, self.events, self.story = [], [], []
        self.scan, self.due, self.data_errors = None, None, 0
        self.tops = [self._new_top() for _ in range(random.choice((1, 1, 2)))]
        self._event("pool_create")

    def margin(self, without=None):
        return min(top.to_spare(write, without) for top in self.tops for write in range(self.writes))

    @property
    def scanning(self):
        return self.scan is not None and self.scan.ended is None

    def leaves(self):
        return [leaf for top in self.tops for leaf in top.leaves()]

    def act(self):
        """One thing happens. A resilver that it calls for is left due."""
        actions = [self._lose, self._lose, self._bring_back, self._bring_back, self._replace, self._replace]
        actions += [self._attach, self._spare, self._damage, self._progress, self._progress, self._finish]
        while not (action := self.random.choice(actions))():
            pass
        self.story.append(action.__name__)

    def start_what_is_due(self):
        due, self.due = self.due, None
        targets = [leaf for leaf in self.leaves() if leaf.works and leaf.lacks]
        if not due or not targets:
            return
        if self.scanning and self.scan.rebuilds:
            return  # nothing shows that it waits for the rebuild
        if self.scanning and self.random.random() < 0.5:
            due.deferred = True
            return
        top = self._top_of(due)
        sequential = due.attached and not self.scanning and top.kind != "raidz" and self.random.random() < 0.4
        self.scan = ModelScan(self.now, top if sequential else None)
        for leaf in self.leaves():
            leaf.written = leaf.deferred = False
        self._event("resilver_start", resilver_type="sequential" if sequential else "healing")

    def _new_disk(self, **fields):
        number = len(self.disks)
        self.disks.append(f"sd{chr(97 + number // 26)}{chr(97 + number % 26)}")
        return Node("disk", self.disks[-1], **fields)

    def _new_top(self):
        kind = self.random.choice(("disk", "mirror", "mirror", "raidz", "raidz", "draid"))
        if kind == "disk":
            return self._new_disk()
        parity = 0 if kind == "mirror" else self.random.randint(1, 3)
        width = parity + self.random.randint(2, 3)
        return Node(kind, "", [self._new_disk() for _ in range(width)], parity)

    def _event(self, name, leaf=None, **fields):
        path = {"vdev_path": f"/dev/{leaf.name}1" if leaf.kind == "disk" else leaf.name} if leaf else {}
        self.events.append((self.now, name, {**path, **fields}))

    def _pick(self, test):
        return self.random.choice([leaf for leaf in self.leaves() if test(leaf)] or [None])

    def _top_of(self, leaf):
        return next(top for top in self.tops if leaf in top.leaves())

    def _siblings(self, node, among=None):
        among = self.tops if among is None else among
        if node in among:
            return among
        return next(filter(None, (self._siblings(node, other.children) for other in among)), None)

    def _write(self):
        for leaf in self.leaves():
            if not leaf.works:
                leaf.lacks.add(self.writes)
        self.writes += 1

    def _lose(self):
        if leaf := self._pick(
            lambda leaf: leaf.kind == "disk" and leaf.works and self.margin(leaf.name) >= 0
        ):
            leaf.state = self.random.choice(("OFFLINE", "FAULTED", "UNAVAIL", "REMOVED"))
            self._event("statechange", leaf)
            self._write()
        return leaf

    def _bring_back(self):
        away = [leaf for leaf in self.leaves() if not leaf.works]
        if away and self.scanning and self.random.random() < 0.5:
            away = away[:1]
        for leaf in away:
            leaf.state, self.due = "ONLINE", leaf
            self._event("vdev_online", leaf)
        return away

    def _pair_with(self, old, kind, new):
        new.lacks, new.attached, self.due = set(range(self.writes)), True, new
        siblings = self._siblings(old)
        siblings[siblings.index(old)] = Node(kind, "", [old, new])
        self._event("vdev_attach", new)

    def _is_unpaired(self, leaf):
        top = self._top_of(leaf)
        return leaf is top or (leaf in top.children and top.kind not in ("replacing", "spare"))

    def _replace(self):
        old = self._pick(lambda leaf: not leaf.works and self._is_unpaired(leaf)) or self._pick(
            self._is_unpaired
        )
        if old:
            self._pair_with(old, "replacing", self._new_disk())
        return old

    def _spare(self):
        if old := self._pick(lambda leaf: not leaf.works and self._is_unpaired(leaf)):
            top = self._top_of(old)
            name = f"draid{top.parity}-{self.tops.index(top)}-{len(self.story)}"
            self._pair_with(old, "spare", Node("dspare", name) if top.kind == "draid" else self._new_disk())
        return old

    def _attach(self):
        top = self.random.choice(self.tops)
        if top.kind == "disk":
            self._pair_with(top, "mirror", self._new_disk())
        elif top.kind == "mirror":
            self.due = self._new_disk(lacks=set(range(self.writes)), attached=True)
            top.children.append(self.due)
            self._event("vdev_attach", self.due)
        return top.kind in ("disk", "mirror")

    def _damage(self):
        if leaf := self._pick(
            lambda leaf: leaf.kind == "disk" and leaf.works and self.margin(leaf.name) >= 0
        ):
            leaf.lacks.add(self.writes - 1)
            if self.random.random() < 0.5:
                leaf.state, leaf.errors[2] = "DEGRADED", 40
            else:
                leaf.errors[1] = 2
        return leaf

    def _progress(self):
        """Marks come late, in any order, and also to disks that only get a stray repair."""
        if self.scanning and (leaf := self._pick(lambda leaf: leaf.works and not leaf.deferred)):
            for marked in self._top_of(leaf).leaves() if leaf.kind == "dspare" else [leaf]:
                marked.written = marked.works
            if not leaf.lacks and leaf.kind == "disk":
                leaf.errors[2] += 1
        return True

    def _finish(self):
        if not self.scanning:
            return False
        scan, served = self.scan, (self.scan.rebuilds.leaves() if self.scan.rebuilds else self.leaves())
        scan.ended, scan.errors = self.now, self.random.choice((0, 0, 0, 0, 63))
        self.data_errors = max(self.data_errors, scan.errors)
        for leaf in served:
            if leaf.works and not leaf.deferred and not scan.errors:
                leaf.lacks, leaf.attached = set(), False
        self._event("resilver_finish", resilver_type="sequential" if scan.rebuilds else "healing")
        for siblings in (self.tops, *(top.children for top in self.tops)):
            for index, pair in enumerate(siblings):
                if pair.kind == "replacing" and pair.children[1].works and not pair.children[1].lacks:
                    siblings[index] = pair.children[1]
        for leaf in self.leaves():
            leaf.written = leaf.deferred = False
        self.due = None if scan.errors else self._pick(lambda leaf: leaf.works and leaf.lacks)
        return True
