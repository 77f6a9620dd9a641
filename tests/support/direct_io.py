"""Stand-in disks are files, and some file systems refuse to read those uncached."""

import os
import tempfile

import pytest


def _works():
    with tempfile.NamedTemporaryFile() as file:
        try:
            os.close(os.open(file.name, os.O_RDONLY | os.O_DIRECT))
        except OSError:
            return False
    return True


needs_direct_io = pytest.mark.skipif(not _works(), reason="the temporary folder has no O_DIRECT; set TMPDIR")
