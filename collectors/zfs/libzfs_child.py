"""Prints every pool's configuration as one line of JSON, for each line that it reads.

It runs under whichever Python can import py-libzfs, which may be old and has no baytop. It is a process
of its own because py-libzfs holds the interpreter's lock through calls that can hang.
"""

import json
import sys

import libzfs

for _ in sys.stdin:
    with libzfs.ZFS() as zfs:
        configs = [pool.config for pool in zfs.pools]
    print(json.dumps(configs, default=str), flush=True)
