"""`baytop doctor`."""

from baytop.cli.arguments import Options
from baytop.cli.config import config_folder, load_config
from baytop.cli.reports.layout import Section, Table, as_text
from baytop.cli.session import live_feed, settle
from baytop.engine.units import counted

_WORDS = {"ok": "works", "stale": "STALE", "unavailable": "lacking"}


def run(options: Options) -> int:
    config = load_config(options)
    config = config.with_settings(interval=min(config.settings.interval, 1.0))
    with live_feed(options, config, mention_leds=False) as feed:
        settle(feed, config.settings)
    state, path = feed.newest, config_folder() / "config.toml"
    host = state.host
    config_file = options.config or (path if path.exists() else f"none (it would be {path})")
    user = "as root" if host.privileged else "not as root"
    lines = [
        f"{host.system} {host.release}, {user}, {counted(len(state.disks), 'disk')}",
        f"config: {config_file}",
    ]
    sources = sorted(state.sources, key=lambda source: (source.state != "ok", source.name))
    table = Table(["source", "state", "detail"], [[it.name, _WORDS[it.state], it.detail] for it in sources])
    print(as_text([Section(f"baytop {host.baytop_version} on {host.name}", lines, table)]))
    return 0
