"""`baytop doctor`."""

from baytop.cli.arguments import Options
from baytop.cli.config import config_folder, load_config
from baytop.cli.reports.layout import Section, Table, as_text
from baytop.cli.session import live_feed, settle
from baytop.engine.units import counted

_WORDS = {"ok": "works", "stale": "STALE", "unavailable": "lacking"}


def run(options: Options) -> int:
    config = load_config(options)
    with live_feed(options, config, quiet_about="LED left on") as feed:
        settle(feed, config.settings)
    state, path = feed.newest, config_folder() / "config.toml"
    host = state.host
    lines = [
        f"{host.system} {host.release}, {'as root' if host.privileged else 'not as root'}, {counted(len(state.disks), 'disk')}",
        f"config: {options.config or (path if path.exists() else f'none (it would be {path})')}",
    ]
    sources = sorted(state.sources, key=lambda source: (source.state != "ok", source.name))
    rows = [[source.name, _WORDS[source.state], source.detail] for source in sources]
    print(
        as_text(
            [
                Section(
                    f"baytop {host.baytop_version} on {host.name}",
                    lines,
                    Table(["source", "state", "detail"], rows),
                )
            ]
        )
    )
    return 0
