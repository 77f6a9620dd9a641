"""What ssh runs on the far machine. It stands between ssh and the sampler, so that a sampler that is
stuck in the kernel cannot keep the connection open."""

import contextlib
import os
import select
import sys
import time

from baytop.collectors.spawn import start_module
from baytop.stream.chunks import GOODBYE, ChunkSplitter

_VIEWER_GONE_AFTER = 120.0
_LAST_WORDS = 3.0


def main() -> None:
    sampler = start_module("baytop.stream.serve", own_session=True)
    assert sampler.stdin and sampler.stdout
    splitter, output = ChunkSplitter(), sampler.stdout.fileno()
    watched, deadline = [0, output], time.monotonic() + _VIEWER_GONE_AFTER
    with contextlib.suppress(OSError):
        while ready := select.select(watched, [], [], max(0.0, deadline - time.monotonic()))[0]:
            if 0 in ready:
                data = os.read(0, 65536)
                deadline = time.monotonic() + (_VIEWER_GONE_AFTER if data else _LAST_WORDS)
                sampler.stdin.write(data)
                sampler.stdin.flush()
                if not data:
                    sampler.stdin.close()
                    watched.remove(0)
            if output in ready:
                data = os.read(output, 65536)
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
                if not data or any(found.chunk.type == GOODBYE for found in splitter.feed(data)):
                    break
    os._exit(0)
