"""Small files that outlast a run. baytop works without them."""

import contextlib
import os
import threading
from pathlib import Path


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "baytop")


def store_folder() -> Path:
    """Return where the always-on recorder keeps its recordings."""
    return state_folder() / "store"


def make_private(folder: Path, pattern: str) -> None:
    """Close to other users the files that an earlier version left open to them. It may block."""
    with contextlib.suppress(OSError):
        for path in folder.glob(pattern):
            if not path.is_symlink() and path.stat().st_mode & 0o077:
                path.chmod(0o600)


def save_state(path: Path, text: str) -> None:
    """Save a file without complaint or much wait, since the home directory may be on a hung pool."""

    def save() -> None:
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.touch(0o600)
            draft.write_text(text)
            draft.replace(path)

    thread = threading.Thread(target=save, daemon=True)
    thread.start()
    thread.join(0.03)
