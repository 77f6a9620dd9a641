"""Compares today's results with the released ones. Anything may be added, and nothing may be lost."""

import json
import lzma
import re
from functools import cache

from tests.released.corrections import CORRECTED, GONE, Like
from tests.released.observe import FOLDER


@cache
def released():
    """Return every released result by its path. `xzcat` shows them."""
    tables = (json.loads(lzma.decompress(path.read_bytes())) for path in FOLDER.rglob("expected.json.xz"))
    return {path: value for table in tables for path, value in table.items()}


def as_regex(pattern):
    return re.compile(".*".join(map(re.escape, pattern.split("*"))), re.S)


def fits(value, wanted):
    if isinstance(wanted, Like):
        return isinstance(value, str) and value != GONE and bool(re.search(wanted.regex, value))
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def differences(expected, today, corrected):
    rows = [(as_regex(pattern), value) for pattern, value in corrected.items()]
    for path, value in expected.items():
        wanted = next((right for pattern, right in rows if pattern.fullmatch(path)), value)
        if not fits(today.get(path, GONE), wanted):
            yield f"{path}\n    expected {wanted!r}\n    found    {today.get(path, GONE)!r}"


def assert_kept(prefix, today):
    expected = {path: value for path, value in released().items() if path.startswith(prefix)}
    assert expected, f"nothing was released under {prefix}"
    lost = list(differences(expected, today, CORRECTED))
    assert not lost, "\n".join([f"{len(lost)} released results differ (see corrections.py):", *lost[:60]])


def assert_new_fields_have_defaults(prefix, today):
    new = {path for path in today.keys() - released().keys() if today[path] == "required"}
    old_parents = {path.rpartition("/")[0] for path in released() if path.startswith(prefix)}
    assert [path for path in new if path.rpartition("/")[0] in old_parents] == []


def holds(today, stored):
    """Say whether JSON has all that other JSON has, with at most some more keys."""
    if isinstance(stored, dict):
        return isinstance(today, dict) and all(k in today and holds(today[k], v) for k, v in stored.items())
    if isinstance(stored, list) and today != stored:
        return isinstance(today, list) and len(today) == len(stored) and all(map(holds, today, stored))
    return today == stored
