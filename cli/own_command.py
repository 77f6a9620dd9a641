"""How another program can start this very baytop."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from baytop.cli.errors import Failure


def own_command() -> tuple[list[str], str | None]:
    """Returns the command, and the PYTHONPATH that it needs."""
    if not sys.executable:
        raise Failure("cannot tell where this Python is")
    script = Path(sys.argv[0]).absolute()
    is_script = script.is_file() and not script.name.endswith(".py") and sys.argv[0] != "-c"
    folders = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return (
        [sys.executable, *([str(script)] if is_script else ["-m", "baytop.cli.main"])],
        os.pathsep.join(map(os.path.abspath, folders)) or None,
    )
