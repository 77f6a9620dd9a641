"""Observes names, ids and stored figures, but no sentences.

expected.json.xz holds what these functions returned on commit d8c3127. It is never regenerated.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path

from baytop.cli.arguments import parse_arguments
from baytop.cli.config import load_config
from baytop.engine.findings.catalog import KINDS
from baytop.engine.findings.fleet_kinds import FLEET_KINDS
from baytop.tui.actions.table import ACTIONS
from tests.released import observe
from tests.support.command import baytop

FOLDER = Path(__file__).parent
STORE = FOLDER / "state/store"
RECORDINGS = {
    **{name: observe.recording_path(name) for name in observe.RECORDINGS},
    **{name: FOLDER / f"{name}.baytop" for name in ("bad-disk", "stalls", "sync-writes")},
    "store": STORE / "store.baytop",
}
SEVERAL_HOSTS = {name: FOLDER / f"{name}.baytop" for name in ("two-hosts", "rack")}


def printed(*arguments, **options):
    return json.loads(baytop(*arguments, **options).stdout)


def keys(value, path, depth=9):
    """Return the keys of JSON. The objects of one list share a path."""
    if isinstance(value, list):
        return {key: "key" for item in value for key in keys(item, path, depth)}
    table = {}
    for name, item in value.items() if isinstance(value, dict) and depth else ():
        table |= {f"{path}/{name}": "key"} | keys(item, f"{path}/{name}", depth - 1)
    return table


def figures(value, path):
    return {key: item for key, item in observe.flatten(value, path) if isinstance(item, (int, float))}


def flags():
    return observe.flags(path="")


def samples():
    return {path.removeprefix("samples"): default for path, default in observe.sample_fields().items()}


def config():
    def loaded(*flags):
        return json.loads(json.dumps(asdict(load_config(parse_arguments(flags)))))

    given = loaded(f"--config={FOLDER}/config.toml", "--group=rack")
    return dict(observe.flatten({"defaults": loaded(), "given": given}))


def actions():
    return {f"/{action.id}/{key}": action.view for action in ACTIONS for key in action.keys}


def kinds():
    every = KINDS | FLEET_KINDS
    limits = {f"/{name}/{key}": each.unit for name in every for key, each in every[name].limits.items()}
    return {f"/{name}": "kind" for name in every} | limits


def metrics():
    """Return each metric's type, and the names of its labels."""
    table = {}
    for path in RECORDINGS.values():
        for series, value in observe.metrics_of(path, "").items():
            name, labels = re.fullmatch(r"/metrics/\w+/(\w+)(.*)", series).groups()
            names = ",".join(re.findall(r'[{,](\w+)="', labels))
            table |= {f"/{name}/type": value} if labels == "/type" else {f"/{name}/labels": names}
    return table


def report(name):
    seen = printed("report", (RECORDINGS | SEVERAL_HOSTS)[name], "--format", "json")
    findings = [found for part in (seen, *seen.get("hosts", ())) for found in part["findings"]]
    return keys(seen, "/keys") | {f"/findings/{found['id']}": found["kind"] for found in findings}


def other_json():
    before, after = RECORDINGS["hang"], RECORDINGS["rebuild"]
    return keys(printed("compare", before, after, "--json"), "/compare") | keys(
        printed("report", RECORDINGS["store"], "--disk", "sdc", "--format", "json"), "/disk"
    )


def rows(name):
    """Return how many rows of each table a recording has, and their columns."""
    table = {}
    for each in ("disks", "ping", "host", "nfs"):
        path = (RECORDINGS | SEVERAL_HOSTS)[name]
        heading, *lines = baytop("export", path, "--format", "csv", "--table", each).stdout.splitlines()
        table |= {f"/{each}": len(lines)} | {f"/{each}/{column}": "column" for column in heading.split(",")}
    return table


def history():
    """Return the keys and figures of the history in the state folder."""
    table = {}
    for target in ("", "SERIAL-A", "SERIAL-C", "tank"):
        seen = printed("history", *target.split(), "--json")
        table |= keys(seen, f"/keys/{target or 'all'}") | figures(seen, f"/{target or 'all'}")
        table |= {f"/findings/{found['id']}": found["start"] for found in seen["past_findings"]}
    return table


def sheet():
    """Return the figures of the burn-in sheet in the state folder."""
    (page,) = printed("report", STORE, "--disk", "sda", "--format", "json")["disks"]
    return figures(page["burn_in"], "") | {"/verdict": page["burn_in"]["verdict"]}


def burn_in_json(watching):
    return keys(printed("burn-in", "sda", "--yes", "--json", *watching), "")


def live_json(watching):
    snapshot = printed("snapshot", "--json", "--seconds", "1", *watching)
    check = printed("check", "--json", *watching, status=2)
    return keys(snapshot, "/snapshot", depth=1) | keys(check, "/check", depth=2)
