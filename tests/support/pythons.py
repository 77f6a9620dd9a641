"""Finds other versions of Python on this machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def find_python(version):
    """Return the path of that version, from the PATH or from pyenv, or skip the test."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for python in filter(
        None, [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    ):
        asked = subprocess.run(
            [python, "-c", "import sys; print(sys.executable)"], capture_output=True, text=True
        )
        if asked.returncode == 0:  # a pyenv shim is there even when it leads nowhere
            return asked.stdout.strip()
    pytest.skip(f"Python {version} is not installed")
