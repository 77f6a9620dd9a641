"""FreeBSD's NFS and iSCSI exports, and the file systems on its zvols."""

from __future__ import annotations

import re
from collections.abc import Iterator

from baytop.collectors.stack import StackSource
from baytop.engine.samples.disks import Layer

_EXPORTS = ("/etc/exports", "/etc/zfs/exports")
_TARGET_OR_PATH = re.compile(r'#.*|\b(target|path)\s+"?([^\s"{};]+)')


class FreebsdStack(StackSource):
    def served(self) -> Iterator[tuple[str, str]]:
        for file in _EXPORTS:
            for paths in re.findall(r"^(?:/\S*[ \t]*)+", self.machine.attribute(file), re.M):
                yield from ((f"NFS export {path}", path) for path in paths.split())
        target = ""
        for word, value in _TARGET_OR_PATH.findall(self.machine.attribute("/etc/ctl.conf")):
            if word == "target":
                target = value.rpartition(":")[2]
            elif word:  # a LUN that is declared before the targets goes by its file
                yield f"iSCSI export {target or value.rpartition('/')[2]}", value

    def layers_of(self, zvols: list[str]) -> list[Layer]:
        mounts = {holder: (point,) for point, holder in self._holders.items()}
        return [Layer(name, "zvol", mounts=mounts.get(f"/dev/{name}", ())) for name in zvols]
