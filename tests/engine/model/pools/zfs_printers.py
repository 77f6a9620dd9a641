"""Prints a model pool as zpool's text, its JSON, libzfs's config and `zpool events` would.

Written from OpenZFS's cmd/zpool/zpool_main.c, module/zfs/vdev_label.c and include/sys/fs/zfs.h.
"""

import time

STATE_NUMBERS = {"OFFLINE": 2, "REMOVED": 3, "UNAVAIL": 4, "FAULTED": 5, "DEGRADED": 6, "ONLINE": 7}
G = 1 << 30


def _name(node, index):
    if not node.children:
        return node.name
    if node.kind == "draid":
        return f"draid{node.parity}:1d:{len(node.children)}c:1s-{index}"
    return f"{node.kind}{node.parity or ''}-{index}"


def _state(node):
    if not node.children:
        return node.state
    return "ONLINE" if all(leaf.state == "ONLINE" for leaf in node.leaves()) else "DEGRADED"


def _pool_state(model):
    return "ONLINE" if all(_state(top) == "ONLINE" for top in model.tops) else "DEGRADED"


def _rebuilt(model):
    """The index of the top-level vdev that the scan rebuilds, if it is still there."""
    return model.tops.index(model.scan.rebuilds) if model.scan.rebuilds in model.tops else None


def as_text(model):
    def rows(node, index, depth):
        note = "  too many errors" if node.state == "DEGRADED" else ""
        if model.scanning and node.state == "ONLINE":
            note += "  (resilvering)" if node.written else "  (awaiting resilver)" if node.deferred else ""
        yield f"\t{'  ' * depth}{_name(node, index)}  {_state(node)}  {' '.join(map(str, node.errors))}{note}\n"
        for number, child in enumerate(node.children):
            yield from rows(child, number, depth + 1)

    scan, line = model.scan, ""
    if scan:
        vdev = "" if (index := _rebuilt(model)) is None else f"({_name(scan.rebuilds, index)}) "
        if model.scanning:
            line = f"  scan: resilver {vdev}in progress since {time.ctime(scan.started)}\n"
            line += "\t2G / 9G scanned, 1G / 9G issued\n\t1G resilvered, 11.11% done, no estimated completion time\n"
        else:
            took = time.strftime("%H:%M:%S", time.gmtime(scan.ended - scan.started))
            line = f"  scan: resilvered {vdev}1G in {took} with {scan.errors} errors on {time.ctime(scan.ended)}\n"
    table = "".join(row for index, top in enumerate(model.tops) for row in rows(top, index, 1))
    errors = (
        f"{model.data_errors} data errors, use '-v' for a list"
        if model.data_errors
        else "No known data errors"
    )
    return (
        f"  pool: tank\n state: {_pool_state(model)}\n{line}config:\n\n\tNAME  STATE  READ WRITE CKSUM\n"
        f"\ttank  {_pool_state(model)}  0 0 0\n{table}\nerrors: {errors}\n"
    )


def _path(leaf):
    return f"/dev/{leaf.name}1" if leaf.kind == "disk" else leaf.name


def as_json(model):
    def vdevs(nodes):
        return {_name(node, index): vdev(node) for index, node in enumerate(nodes)}

    def vdev(node):
        found = dict(zip(("read_errors", "write_errors", "checksum_errors"), node.errors))
        found["state"] = _state(node).replace("UNAVAIL", "CANT_OPEN")
        if node.children:
            return found | {"vdevs": vdevs(node.children)}
        found |= {"scan_processed": G} if node.written and not model.scan.rebuilds else {}
        return found | {"path": _path(node)} | ({"resilver_deferred": 1} if node.deferred else {})

    root = {"state": _pool_state(model), "vdevs": vdevs(model.tops)}
    pool = {"state": _pool_state(model), "error_count": model.data_errors, "vdevs": {"tank": root}}
    if scan := model.scan:
        times = {"start_time": scan.started, "end_time": scan.ended or 0, "errors": scan.errors}
        if (index := _rebuilt(model)) is None:
            state = "SCANNING" if model.scanning else "FINISHED"
            pool["scan_stats"] = {"function": "RESILVER", "state": state, **times}
        else:
            stats = {"state": "ACTIVE" if model.scanning else "COMPLETE", **times}
            pool["scan_stats"] = {"rebuild_stats": {_name(scan.rebuilds, index): stats}}
    return {"pools": {"tank": pool}}


def as_config(model):
    scan = model.scan

    def vdev(node, index):
        stats = [0] * 45
        stats[1], stats[20:23], stats[33] = STATE_NUMBERS[_state(node)], node.errors, int(node.deferred)
        stats[41 if scan and scan.rebuilds else 26] = G * node.written
        found = {"type": node.kind, "id": index, "vdev_stats": stats}
        if scan and node is scan.rebuilds:
            state = 1 if model.scanning else 3
            found["org.openzfs:rebuild_stats"] = [
                state,
                scan.started,
                scan.ended or 0,
                0,
                G,
                G,
                G,
                9 * G,
                scan.errors,
            ]
        if node.children:
            children = [vdev(child, number) for number, child in enumerate(node.children)]
            return found | {
                "nparity": node.parity,
                "draid_ndata": 1,
                "draid_nspares": 1,
                "children": children,
            }
        found |= {"resilver_txg": 77} if node.attached else {}
        return found | {"path": _path(node), "whole_disk": int(node.kind == "disk")}

    tree = {"type": "root", "vdev_stats": [0, STATE_NUMBERS[_pool_state(model)], 0]}
    tree["children"] = [vdev(top, index) for index, top in enumerate(model.tops)]
    if scan and _rebuilt(model) is None:
        state = 1 if model.scanning else 2
        tree["scan_stats"] = [2, state, scan.started, scan.ended or 0, 9 * G, G, 0, G, scan.errors]
    return [{"name": "tank", "error_count": model.data_errors, "vdev_tree": tree}]


def as_events(events):
    for wall, name, fields in events:
        family = "resource" if name == "statechange" else "sysevent"
        yield f"{time.strftime('%b %e %Y %H:%M:%S', time.localtime(wall))}.000000000\t{family}.fs.zfs.{name}"
        yield from (f'        {key} = "{value}"' for key, value in {"pool": "tank", **fields}.items())
        yield ""
