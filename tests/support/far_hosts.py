"""A stand-in ssh, behind which each name is a host that runs here and can refuse, hang or be cut off."""

import os
import shlex
import signal
import sys

_SSH = """
for word; do host=$command; command=$word; done
cd "{home}"
echo $$ >"$host.pid"
if [ -e "$host.refusal" ]; then cat "$host.refusal" >&2; exit 255; fi
if [ -e "$host.hang" ]; then exec sleep 600; fi
exec env -i HOME="{home}" PATH="$PATH" AHEAD="$(cat "$host.clock" 2>/dev/null)" sh -c "exec $command"
"""
_WRONG_CLOCK = """
import os, sys, time
sys.executable, *words = sys.argv[1:]
code, *sys.argv[1:] = words[words.index("-c") + 1 :]
right_time = time.time
time.time = lambda: right_time() + float(os.environ["AHEAD"])
exec(code)
"""
"""A Python whose wall clock is wrong, as are those of the Pythons that it starts."""


class FarHosts:
    def __init__(self, home, programs):
        self._home, self._programs = home, programs
        home.mkdir(mode=0o700)
        programs.add("ssh", _SSH.format(home=home))
        python, shim = f"exec {shlex.quote(sys.executable)} -S", shlex.quote(_WRONG_CLOCK)
        programs.add("python3", f'[ -n "$AHEAD" ] || {python} "$@"; {python} -c {shim} "$0" "$@"')

    @property
    def calls(self):
        return self._programs.calls("ssh")

    def refuse(self, host, words):
        (self._home / f"{host}.refusal").write_text(words)

    def hang(self, host):
        (self._home / f"{host}.hang").touch()

    def set_clock(self, host, offset):
        (self._home / f"{host}.clock").write_text(offset)

    def cut(self, host):
        self.refuse(host, f"ssh: connect to host {host} port 22: No route to host")
        os.kill(int((self._home / f"{host}.pid").read_text()), signal.SIGKILL)

    def mend(self, host):
        (self._home / f"{host}.refusal").unlink()
