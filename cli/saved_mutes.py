"""The file of mutes as commands use it. They give up on a state folder that hangs."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from baytop.cli.errors import Failure
from baytop.cli.streams import tell
from baytop.collectors.state_files import state_folder
from baytop.stream.queues import call_within
from baytop.stream.sampler.mutes import Edits, SavedMute, edit_mutes, mutes_path, read_mutes
from baytop.stream.status.status import Status, running_statuses

T = TypeVar("T")
_ANSWER_LIMIT_S = 10.0
_UPTAKE_LIMIT_S = 6.0
_UPTAKE_POLL_S = 0.05


def load_mutes() -> dict[str, SavedMute]:
    return _within_limit("read", read_mutes)


def save_mutes(edits: Edits, root: str) -> None:
    """Save changes, and wait a moment for running baytops to take them up, so that a `check` agrees."""
    _within_limit("write", lambda: edit_mutes(edits))
    deadline, own_folder = time.monotonic() + _UPTAKE_LIMIT_S, str(state_folder())

    def lags(status: Status) -> bool:
        is_behind = any((key in status.mute_ids) != bool(edit) for key, edit in edits.items())
        return is_behind and status.is_fresh and status.state_folder == own_folder

    while any(map(lags, running_statuses(root))) and time.monotonic() < deadline:
        time.sleep(_UPTAKE_POLL_S)
    for status in running_statuses(root):
        if status.state_folder != own_folder:
            tell(
                f"warning: the {status.role} (pid {status.pid}) keeps its mutes in {status.state_folder}, "
                "and will not see this; run the command as its user"
            )


def _within_limit(verb: str, work: Callable[[], T]) -> T:
    try:
        return call_within(_ANSWER_LIMIT_S, work)
    except OSError as error:
        reason = error.strerror or f"no answer after {_ANSWER_LIMIT_S:g} s"
    except ValueError:
        reason = "it is damaged; remove it"
    raise Failure(f"cannot {verb} {mutes_path()}: {reason}")
