"""The config file, and how the flags override it."""

import os
from dataclasses import field, fields, replace
from pathlib import Path
from typing import Any

import tomli

from baytop.cli.arguments import Options, is_host
from baytop.cli.config.alert_command import command
from baytop.cli.config.checks import (
    Check,
    as_key,
    as_toml,
    checked,
    checked_table,
    duration,
    flag,
    number,
    text,
    texts,
)
from baytop.cli.config.findings import alert_changes, is_limit, limits, mutes
from baytop.cli.config.hosts import group, targets_of
from baytop.cli.errors import UsageError
from baytop.engine.frozen import frozen
from baytop.engine.protocol.settings import EnclosureLayout, Settings


@frozen
class Config:
    settings: Settings
    theme: str = "dark"
    ascii: bool = False
    low_bandwidth: bool = False
    bell: bool = False
    record_directory: str = "."
    sudo: bool = False
    remote_python: str = "python3"
    mouse: bool = True
    compact: bool = False
    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    targets: tuple[str, ...] = ()
    """The hosts to sample, if there are several."""

    def with_settings(self, **changes: Any) -> "Config":
        return replace(self, settings=replace(self.settings, **changes))


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "baytop")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def _as_name(written: str) -> str:
    """Return a bay's or an enclosure's name as a key. With a non-breaking space it would match nothing."""
    return text(written).replace("\xa0", " ").strip()


def _hosts(value: Any) -> tuple[str, ...]:
    hosts = tuple(host.strip() for host in texts(value))
    if not all(map(is_host, hosts)):
        raise ValueError('must be a list of host names or addresses, such as ["gateway", "10.0.0.5"]')
    return hosts


def _reader(value: Any) -> str:
    if text(value).lower() not in ("auto", "libzfs", "json", "text"):
        raise ValueError("must be auto, libzfs, json or text")
    return text(value).lower()


def _named(check: Check) -> Check:
    def check_each(table: Any) -> dict[str, Any]:
        if not isinstance(table, dict):
            raise ValueError("must be a [section]")
        return {_as_name(name): checked(name, check, value) for name, value in table.items()}

    return check_each


def _layout(table: Any) -> EnclosureLayout:
    checks = {"rows": number(1, 200, int), "columns": number(1, 200, int), "label": text}
    return EnclosureLayout(**checked_table(table, checks))


_KEYS: dict[str, Check] = {
    "disks": texts,
    "ping": _hosts,
    "interval": duration(0.1, 60),
    "probe": flag,
    "always_probe": flag,
    "rest_after": duration(1, 604800),
    "read_only": flag,
    "history": flag,
    "pool_reader": _reader,
    "smart_interval": duration(10, 604800),
    "stress_temperature_limit": number(20, 100),
    "stress_flash_temperature_limit": number(20, 110),
    "alert_command": command,
    "alert_on": alert_changes,
    "heartbeat_interval": duration(1, 366 * 86400),
    "mute": mutes,
    "limits": limits,
    "labels": _named(text),
    "enclosures": _named(_layout),
    "theme": text,
    "ascii": flag,
    "low_bandwidth": flag,
    "bell": flag,
    "mouse": flag,
    "compact": flag,
    "keys": _named(texts),
    "record_directory": text,
    "groups": _named(group),
    "sudo": flag,
    "remote_python": text,
}
_OTHER_MEANINGS = {
    "groups": "if it is a group of hosts, give it another name, and otherwise ",
    "mute": "if it names what to mute, call it `subjects`, and otherwise ",
}


def _check_placement(table: dict[str, Any], sections: tuple[str, ...] = ()) -> None:
    """Refuse a plain key in a section, which is where one lands that is added at the end of the file."""
    for written, value in table.items():
        if isinstance(value, dict):
            _check_placement(value, (*sections, written))
        elif sections and as_key(written) in _KEYS and not is_limit(*sections, written):
            raise ValueError(
                f"`{written}` is under [{'.'.join(sections)}]; {_OTHER_MEANINGS.get(as_key(sections[0]), '')}"
                f"move it above the first [section]: {written} = {as_toml(value)}"
            )


def load_config(options: Options) -> Config:
    path = Path(options.config or config_folder() / "config.toml")
    try:
        table = read_toml(path) if options.config or os.path.lexists(path) else {}
        _check_placement(table)
        values = checked_table(table, _KEYS)
        if "heartbeat_interval" in values and "heartbeat" not in values.get("alert_on", ()):
            raise ValueError('`heartbeat_interval` needs "heartbeat" in `alert_on`')
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    targets = targets_of(options, values.pop("groups", {}))
    options.host = targets[0] if len(targets) == 1 else None
    values["targets"] = targets if len(targets) > 1 else ()
    if options.sudo and not targets:
        raise UsageError("--sudo goes with --host; on this machine, run `sudo baytop`")
    if options.no_probe and options.always_probe:
        raise UsageError("--no-probe and --always-probe cannot both be given")
    flags = {name: getattr(options, name) for name in _KEYS}
    flags |= {"disks": options.disk and tuple(options.disk), "ping": options.ping and tuple(options.ping)}
    flags["mouse"] = False if options.no_mouse else None
    flags["probe"] = False if options.no_probe else options.always_probe
    values |= {name: value for name, value in flags.items() if value is not None}
    for_sampler = {each.name: values.pop(each.name) for each in fields(Settings) if each.name in values}
    settings = replace(
        Settings(**for_sampler),
        root=os.environ.get("BAYTOP_ROOT") or "/",
        platform=os.environ.get("BAYTOP_PLATFORM", ""),
    )
    return Config(settings, **values)
