"""Where each pane goes on the first screen."""

from textual.geometry import Region

_NARROW = 72
_SMALLEST_PANE = 3


def _stack(area: Region, weights: dict[str, float]) -> dict[str, Region]:
    """Panes are left out from the end while there is no room for them."""
    names = list(weights)[: max(1, area.height // _SMALLEST_PANE)]
    spare, total = area.height - _SMALLEST_PANE * len(names), sum(weights[name] for name in names)
    places, y, reached = {}, area.y, 0.0
    for count, name in enumerate(names, 1):
        reached += weights[name]
        bottom = area.y + _SMALLEST_PANE * count + round(spare * reached / total)
        places[name], y = Region(area.x, y, area.width, bottom - y), bottom
    return places


def arrange(area: Region, disks: int, has_pools: bool, stress: bool) -> dict[str, Region]:
    extra = {"stress": 4.0} if stress else {}
    if area.width < _NARROW:
        tall = area.height >= 24
        pools = {"pools": 4.0} if has_pools or tall else {}
        return _stack(
            area,
            {
                "latency": 5,
                **extra,
                **pools,
                "network": 1,
                **({"throughput": 3, "cpu": 2, "events": 2} if tall else {} if pools else {"throughput": 3}),
            },
        )
    left, right = area.split_vertical(round(area.width * 0.55))
    return _stack(
        left, {"latency": 6 if disks > 8 else 4.5, "throughput": 4.5, **extra, "events": 2.5}
    ) | _stack(right, {"pools": 6 if has_pools else 0.6, "network": 3.5, "cpu": 3.5})
