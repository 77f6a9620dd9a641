"""Which hosts a command line and the config's groups name."""

from collections.abc import Mapping
from typing import Any

from baytop.cli.arguments import Options, is_host
from baytop.cli.config.checks import suggestion, texts
from baytop.cli.errors import UsageError
from baytop.engine.samples.host_relations import LOCAL

_MOST_HOSTS = 64
_TAKE_SEVERAL = (None, "snapshot", "check", "record")


def group(value: Any) -> tuple[str, ...]:
    hosts = tuple(host.strip() for host in texts(value))
    if not hosts or not all(map(is_host, hosts)):
        raise ValueError(f'must be a list of hosts, such as ["root@nas", "{LOCAL}"]')
    return hosts


def targets_of(options: Options, groups: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """Return each host once; none if it is only this machine. Raises `UsageError`."""
    for name in options.group or ():
        if name not in groups:
            raise UsageError(f"the config has no group `{name}` under [groups]{suggestion(name, groups)}")
    by_ssh = options.hosts or []
    named = [*([LOCAL] if options.local else []), *by_ssh]
    named += [host for name in options.group or () for host in groups[name]]
    if LOCAL in by_ssh and len(named) > 1:
        raise UsageError(
            f"among several hosts `{LOCAL}` means this machine: use --local, or write USER@{LOCAL}"
        )
    targets = tuple(dict.fromkeys(named))
    if len(targets) > _MOST_HOSTS:
        raise UsageError(f"that is {len(targets)} hosts, and the limit is {_MOST_HOSTS}")
    if len(targets) > 1 and options.command not in _TAKE_SEVERAL:
        raise UsageError(f"`{options.command}` works on one host at a time")
    return () if targets == (LOCAL,) and not by_ssh else targets
