"""Passes bytes between ssh and the sampler, on the far machine.

It is a process apart, so that a sampler that is stuck in the kernel cannot keep the connection open.
"""

import contextlib
import os
import select
import subprocess
import sys
import time

from baytop.collectors.programs.spawn import start_sampler
from baytop.stream.format.chunks import GOODBYE, ChunkSplitter
from baytop.stream.transport.pipe_writer import PipeWriter

_VIEWER_GONE_AFTER_S = 180.0
"""Seconds without a word from the viewer. sshd itself can take hours to notice that its client has vanished."""
_EXIT_WAIT_S = 3.0


def _relay(sampler: "subprocess.Popen[bytes]") -> None:
    assert sampler.stdin and sampler.stdout and sampler.stderr
    commands = PipeWriter(os.dup(sampler.stdin.fileno()))
    sampler.stdin.close()
    splitter, output, errors = ChunkSplitter(), sampler.stdout.fileno(), sampler.stderr.fileno()
    watched, deadline = [0, errors, output], time.monotonic() + _VIEWER_GONE_AFTER_S
    while (left := deadline - time.monotonic()) > 0:
        for descriptor in select.select(watched, [], [], left)[0]:
            if not (data := os.read(descriptor, 65536)):
                watched.remove(descriptor)
            if descriptor == errors:
                os.write(2, data)
            elif descriptor == output:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
                if not data or any(found.chunk.type == GOODBYE for found in splitter.feed(data)):
                    return
            elif data:
                commands.put(data)
                deadline = time.monotonic() + _VIEWER_GONE_AFTER_S
            else:
                commands.close()  # which tells the sampler to end
                deadline = time.monotonic() + _EXIT_WAIT_S


def main() -> None:
    sampler = start_sampler()
    with contextlib.suppress(OSError):
        _relay(sampler)
    os._exit(0)
