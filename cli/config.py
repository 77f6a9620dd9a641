"""The config file, and how the flags override it."""

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import tomli

from baytop.cli.arguments import Options, is_host
from baytop.cli.errors import UsageError
from baytop.engine.protocol.settings import EnclosureLayout, Settings

Check = Callable[[Any], Any]


@dataclass(frozen=True)
class Config:
    settings: Settings
    theme: str = "dark"
    ascii: bool = False
    low_bandwidth: bool = False
    bell: bool = False
    record_directory: str = "."
    sudo: bool = False
    remote_python: str = "python3"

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


def _flag(value: Any) -> bool:
    if type(value) is not bool:
        raise ValueError("must be true or false")
    return value


def _text(value: Any) -> str:
    if type(value) not in (str, int) or "\0" in str(value):
        raise ValueError("must be text in quotes")
    return str(value)


def _as_name(written: str) -> str:
    """Return a bay's or an enclosure's name as a key. With a non-breaking space it would match nothing."""
    return _text(written).replace("\xa0", " ").strip()


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _hosts(value: Any) -> tuple[str, ...]:
    hosts = tuple(host.strip() for host in _texts(value))
    if not all(map(is_host, hosts)):
        raise ValueError('must be a list of host names or addresses, such as ["gateway", "10.0.0.5"]')
    return hosts


def _command(value: Any) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(_text(value))) if isinstance(value, str) else _texts(value)
    except ValueError:
        raise ValueError("must be a command with its quotes closed, or a list of words") from None


def _number(low: float, high: float, kind: type = float) -> Check:
    def check(value: Any) -> Any:
        if type(value) not in (int, kind) or not low <= value <= high:
            noun = "whole number" if kind is int else "number"
            raise ValueError(f"must be a {noun} from {low:g} to {high:g}")
        return kind(value)

    return check


def _reader(value: Any) -> str:
    if _text(value).lower() not in ("auto", "libzfs", "json", "text"):
        raise ValueError("must be auto, libzfs, json or text")
    return _text(value).lower()


def _named(check: Check) -> Check:
    def check_each(table: Any) -> dict[str, Any]:
        if not isinstance(table, dict):
            raise ValueError("must be a [section]")
        return {_as_name(name): _checked(name, check, value) for name, value in table.items()}

    return check_each


def _layout(table: Any) -> EnclosureLayout:
    checks = {"rows": _number(1, 200, int), "columns": _number(1, 200, int), "label": _text}
    return EnclosureLayout(**_checked_table(table, checks))


_KEYS: dict[str, Check] = {
    "disks": _texts,
    "ping": _hosts,
    "interval": _number(0.1, 60),
    "probe": _flag,
    "always_probe": _flag,
    "rest_after": _number(1, 604800),
    "read_only": _flag,
    "pool_reader": _reader,
    "smart_interval": _number(10, 604800),
    "stress_temperature_limit": _number(20, 100),
    "stress_flash_temperature_limit": _number(20, 110),
    "alert_command": _command,
    "labels": _named(_text),
    "enclosures": _named(_layout),
    "theme": _text,
    "ascii": _flag,
    "low_bandwidth": _flag,
    "bell": _flag,
    "record_directory": _text,
    "sudo": _flag,
    "remote_python": _text,
}


def _checked(name: str, check: Check, value: Any) -> Any:
    try:
        return check(value)
    except ValueError as error:
        nested = isinstance(value, dict) and str(error).startswith("`")
        raise ValueError(f"`{name}`: {error}" if nested else f"`{name}` {error}, not {value!r:.60}") from None


def _as_key(written: str) -> str:
    return written.strip().lower().replace("-", "_")


def _suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean `{match}`?" for match in get_close_matches(word, list(known), 1))


def _checked_table(table: Any, checks: dict[str, Check]) -> dict[str, Any]:
    """Check a table's values. Keys are taken in any letter case, and with hyphens for underscores. Raises ValueError."""
    if not isinstance(table, dict):
        raise ValueError("must be a [section]")
    values = {}
    for written, value in table.items():
        key = _as_key(written)
        if key in values:
            raise ValueError(f"`{written}` is given twice")
        if key not in checks:
            raise ValueError(f"`{written}` is not a known key{_suggestion(key, checks)}")
        values[key] = _checked(written, checks[key], value)
    return values


def _check_placement(table: dict[str, Any], sections: tuple[str, ...] = ()) -> None:
    """Refuse a plain key in a section, which is where one lands that is added at the end of the file."""
    for written, value in table.items():
        if isinstance(value, dict):
            _check_placement(value, (*sections, written))
        elif sections and _as_key(written) in _KEYS:
            raise ValueError(
                f"`{written}` is under [{'.'.join(sections)}]; move it above the first [section]"
            )


def load_config(options: Options) -> Config:
    path = Path(options.config or config_folder() / "config.toml")
    try:
        table = read_toml(path) if options.config or os.path.lexists(path) else {}
        _check_placement(table)
        values = _checked_table(table, _KEYS)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    if options.sudo and not options.host:
        raise UsageError("--sudo goes with --host; on this machine, run `sudo baytop`")
    if options.no_probe and options.always_probe:
        raise UsageError("--no-probe and --always-probe cannot both be given")
    flags = {name: getattr(options, name) for name in _KEYS}
    flags |= {"disks": options.disk and tuple(options.disk), "ping": options.ping and tuple(options.ping)}
    flags["probe"] = False if options.no_probe else options.always_probe
    values |= {name: value for name, value in flags.items() if value is not None}
    for_sampler = {field.name: values.pop(field.name) for field in fields(Settings) if field.name in values}
    settings = replace(
        Settings(**for_sampler),
        root=os.environ.get("BAYTOP_ROOT") or "/",
        platform=os.environ.get("BAYTOP_PLATFORM", ""),
    )
    return Config(settings, **values)
