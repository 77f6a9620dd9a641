"""The stand-in machine on which commit d8c3127 wrote `state/` and `rack.baytop/`.

In this order: a burn-in of sda, a recorder that alerted both findings, `baytop mute disk_health`, a second
recorder, and a recording of this machine as `local` and `nas`, beside `locked`, which refused.
"""

import json

from tests.support.smartctl_json import ata, attribute
from tests.support.zpool_text import install_zpool, status

_VDEVS = """
    mirror-0  DEGRADED 0 0 0
      sda     ONLINE   0 0 0
      sdb     OFFLINE  0 0 0
"""


def build(tree, programs):
    """A mirror with a disk offline, and a spare disk with bad sectors. Returns the flags to watch it with."""
    for name in "abc":
        tree.add_disk(f"sd{name}", f"SERIAL-{name.upper()}")
    tree.add_enclosure(["sda", "sdb", "sdc"])
    tree.log("stand-in started", priority=6)
    install_zpool(programs, status(_VDEVS, state="DEGRADED"))
    good, bad = (
        json.dumps(ata(attribute(197, "Current_Pending_Sector", count), temperature={"current": 31}))
        for count in (0, 40)
    )
    programs.add("smartctl", f"case $* in *sdc*) echo '{bad}' ;; *) echo '{good}' ;; esac")
    programs.add("notify", f'env | grep ^BAYTOP_ >>"{programs.folder}/told"')
    tree.write("/config.toml", 'alert_command = "notify"\ninterval = 0.5')
    return "--config", tree.path("/config.toml")


def told(programs):
    """Returns the name and value of each variable of each alert so far."""
    path = programs.folder / "told"
    return [tuple(line.split("=", 1)) for line in path.read_text().splitlines()] if path.exists() else []
