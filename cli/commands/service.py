"""`baytop service`: prints what starts the always-on recorder at each boot. It installs nothing."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from baytop.cli.arguments import Options
from baytop.cli.commands.record import check_cap
from baytop.cli.config import load_config
from baytop.cli.errors import UsageError
from baytop.cli.own_command import own_command
from baytop.cli.streams import tell
from baytop.collectors.machine import Machine
from baytop.engine.units import format_bytes
from baytop.stream.recording.store import cap_of

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PATH_FLAGS = ("config", "metrics_file")
_RESTART_AFTER_S = 10
_SYSTEMD = """\
# {about}
# Save it as /etc/systemd/system/baytop.service, then:
#   systemctl daemon-reload && systemctl enable --now baytop

[Unit]
Description=baytop recorder
After=local-fs.target
RequiresMountsFor={store}

[Service]
Environment={environment}
ExecStart={command}
KillMode=mixed
Restart=on-failure
RestartSec={pause}
RestartPreventExitStatus=2

[Install]
WantedBy=multi-user.target"""
_RC = """\
#!/bin/sh
# {about}
# Save it as /usr/local/etc/rc.d/baytop, then:
#   chmod +x /usr/local/etc/rc.d/baytop && sysrc baytop_enable=YES && service baytop start

# PROVIDE: baytop
# REQUIRE: LOGIN
# KEYWORD: nojail shutdown

. /etc/rc.subr

name=baytop
rcvar=baytop_enable
load_rc_config $name
: "${{baytop_enable:=NO}}"

pidfile=/var/run/baytop.pid
command=/usr/sbin/daemon
command_args={arguments}

run_rc_command "$1"\
"""
_TRUENAS = """\
#!/bin/sh
# {about}
# Save it as /root/baytop-init.sh, then run it once and have TrueNAS run it at each boot:
#   chmod +x /root/baytop-init.sh && /root/baytop-init.sh
#   midclt call initshutdownscript.create '{{"type": "SCRIPT", "script": "/root/baytop-init.sh", "when": "POSTINIT"}}'
# To stop it: {stop}

exec {command}"""


class _Service(NamedTuple):
    command: list[str]
    environment: list[str]
    store: str
    about: str


def run(options: Options) -> int:
    if options.host:
        raise UsageError("--host does not go with `service`: run `baytop service` on that machine")
    check_cap(options)
    machine = Machine(load_config(options).settings)
    system, service = options.system or _system_of(machine), _service(options)
    if not all(word.isprintable() for word in (*service.command, *service.environment)):
        raise UsageError("a path or a flag holds a control character, which a service cannot")
    if system == "systemd":
        print(_unit(service))
    elif system == "rc":
        print(_RC.format(about=service.about, arguments=shlex.quote(shlex.join(_daemon_arguments(service)))))
    else:
        print(_init_script(service, machine.platform))
    if os.geteuid():
        tell("note: the service runs as root, with root's config and store; watch it with `sudo baytop`")
    return 0


def _system_of(machine: Machine) -> str:
    if any(machine.path(f"{folder}/midclt").exists() for folder in ("/usr/bin", "/usr/local/bin")):
        return "truenas"
    if machine.platform == "freebsd":
        return "rc"
    if not machine.path("/run/systemd/system").is_dir():
        tell("note: systemd is not running here; another init system needs the command after ExecStart")
    return "systemd"


def _service(options: Options) -> _Service:
    """Describe the service.

    Its folders are those that `sudo baytop` uses, so that both agree on the store, mutes and config.
    """
    home = os.path.expanduser("~root" if os.geteuid() else "~")
    variables = {"HOME": home, "PATH": _PATH}
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        if os.environ.get(name) and not os.geteuid():
            variables[name] = os.path.abspath(os.environ[name])
    program, import_path = own_command()
    variables |= {"PYTHONPATH": import_path} if import_path else {}
    store = os.path.join(variables.get("XDG_STATE_HOME", f"{home}/.local/state"), "baytop", "store")
    return _Service(
        [*program, "record", *_flags(options)],
        [f"{name}={value}" for name, value in variables.items()],
        store,
        f"Runs baytop's recorder, which keeps up to {format_bytes(options.max_size or cap_of(Path(store)))} in {store}.",
    )


def _flags(options: Options) -> Iterator[str]:
    for name in ("config", "metrics_file", "max_size", "interval", "disk", "ping"):
        given = getattr(options, name)
        for value in given if isinstance(given, list) else filter(None, [given]):
            yield f"--{name.replace('_', '-')}={os.path.abspath(value) if name in _PATH_FLAGS else value}"
    for name in ("no_probe", "always_probe", "read_only"):
        if getattr(options, name):
            yield f"--{name.replace('_', '-')}"


def _unit(service: _Service) -> str:
    return _SYSTEMD.format(
        about=service.about,
        store=_unit_word(service.store),
        environment=" ".join(map(_unit_word, service.environment)),
        command=" ".join(_unit_word(word).replace("$", "$$") for word in service.command),
        pause=_RESTART_AFTER_S,
    )


def _unit_word(word: str) -> str:
    """Quotes as systemd.syntax(7) has it."""
    if re.fullmatch(r"[\w@+=:,./-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _daemon_arguments(service: _Service) -> list[str]:
    """Has FreeBSD's daemon(8) restart the recorder, and send what it says to syslog."""
    supervision = ["-f", "-S", "-T", "baytop", "-R", str(_RESTART_AFTER_S), "-P", "/var/run/baytop.pid"]
    return [*supervision, "/usr/bin/env", *service.environment, *service.command]


def _init_script(service: _Service, platform: str) -> str:
    """TrueNAS ends a script that takes long, so the recorder is handed to the system's own supervisor."""
    if platform == "freebsd":
        command, stop = ["/usr/sbin/daemon", *_daemon_arguments(service)], 'kill "$(cat /var/run/baytop.pid)"'
    else:
        properties = ("KillMode=mixed", "Restart=on-failure", f"RestartSec={_RESTART_AFTER_S}")
        command, stop = ["systemd-run", "--unit=baytop", "--collect"], "systemctl stop baytop"
        command += [f"--property={text}" for text in (*properties, "RestartPreventExitStatus=2")]
        command += [f"--setenv={variable}" for variable in service.environment]
        command += [word.replace("$", "$$") for word in service.command]
    return _TRUENAS.format(about=service.about, stop=stop, command=shlex.join(command))
