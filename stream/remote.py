"""A sampler on another machine, through the user's own ssh. That machine needs only Python."""

import contextlib
import os
import select
import shlex
import subprocess

from baytop.engine.settings import Settings
from baytop.stream.bootstrap import HAVE, NEED
from baytop.stream.bundle import SAMPLER, bootstrap_source, digest_of, pack, package_files
from baytop.stream.chunks import StreamError
from baytop.stream.link import Link

_FIRST_PATIENCE, _PATIENCE = 300.0, 60.0


class SshLink(Link):
    remote = True

    def __init__(self, settings: Settings, host: str, sudo: bool = False, python: str = "python3") -> None:
        super().__init__(settings)
        self.name = self._host = host
        self._bundle = pack(package_files(SAMPLER))
        call = f"run_remote(source, {digest_of(self._bundle)!r}, {len(self._bundle)})"
        self._loader = f"source = {bootstrap_source()!r}; exec(source); {call}".encode()
        # One line without `!`, which csh and sh read alike. It takes not a byte more than the loader.
        stub = f"import os; exec(bytes(os.read(0, 1)[0] for _ in range({len(self._loader)})))"
        self._command = (
            shlex.join([*(["sudo", "-n"] if sudo else []), python, "-c", stub]) + ' "$SSH_CONNECTION"'
        )
        self._first = True

    def spawn(self) -> "subprocess.Popen[bytes]":
        options = ["ServerAliveInterval=5", "ServerAliveCountMax=3", "ConnectTimeout=20"]
        options += [] if self._first else ["BatchMode=yes"]  # the screen has the terminal by now
        try:
            return subprocess.Popen(
                [
                    "ssh",
                    "-T",
                    *(word for option in options for word in ("-o", option)),
                    "--",
                    self._host,
                    self._command,
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise StreamError(f"cannot run ssh: {error.strerror}") from error

    def prepare(self, process: "subprocess.Popen[bytes]") -> None:
        if self._exchange(process, self._loader) == NEED:
            self._exchange(process, self._bundle)
        self._first = False

    def _exchange(self, process: "subprocess.Popen[bytes]", data: bytes) -> bytes:
        assert process.stdin and process.stdout and process.stderr
        with contextlib.suppress(BrokenPipeError):
            while data:
                data = data[os.write(process.stdin.fileno(), data) :]
        heard, patience = b"", _FIRST_PATIENCE if self._first else _PATIENCE
        while not heard.endswith((HAVE, NEED)):
            ready = select.select([process.stdout], [], [], patience)[0]
            byte = os.read(process.stdout.fileno(), 1) if ready else b""
            if not byte:
                said = (
                    os.read(process.stderr.fileno(), 65536)
                    if select.select([process.stderr], [], [], 1)[0]
                    else b""
                )
                reason = (said.decode(errors="replace").strip().splitlines() or ["no answer"])[-1]
                advice = (
                    "; name its Python with --remote-python"
                    if "not found" in reason and "python" in reason
                    else ""
                )
                raise StreamError(f"cannot start the sampler on {self._host}: {reason}{advice}")
            heard = heard[-len(HAVE) :] + byte
        return HAVE if heard.endswith(HAVE) else NEED
