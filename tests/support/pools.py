"""Pools for a simulated machine, from a short description of their members."""

from dataclasses import replace

from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.samples.disks import Layer
from baytop.engine.samples.pools import Pools, Scans
from baytop.engine.text.pool_cards import cards_for
from tests.support.simulation import Simulation, make_disk
from tests.support.zpool_text import DATE

RESILVERING = f"  scan: resilver in progress since {DATE}\n\t1G scanned, 1G issued, 9G total"


def resilvered(errors):
    return f"  scan: resilvered 1G in 00:01:00 with {errors} errors on {DATE}"


def vdev(name, members):
    """Each member is `sda`, `sda:FAULTED`, or `sda*` while it is resilvered; `spare-1=a,b` is a pair."""

    def rows(member, depth):
        label, _, children = member.partition("=")
        label, _, state = label.partition(":")
        yield (
            f"{'  ' * depth}{label.rstrip('*')} {state or 'ONLINE'} 0 0 0"
            + "  (resilvering)" * label.endswith("*")
        )
        for child in filter(None, children.split(",")):
            yield from rows(child, depth + 1)

    return "\n".join([f"{name} ONLINE 0 0 0", *(row for it in members.split() for row in rows(it, 1))]) + "\n"


def tell(machine, *texts):
    pools, scans = parse_status("".join(texts))
    return machine.run(1, None, Pools("zfs", tuple(pools)), Scans("zfs", tuple(scans), machine.time))


def disks(count=6):
    made = [make_disk(number) for number in range(count)]
    return Simulation(
        replace(it, layers=tuple(Layer(f"{it.name}{n}", "partition") for n in (1, 2))) for it in made
    )


def cards(state):
    return [(card.headline, card.command) for card in cards_for(state, state.pools.get("tank"))]
