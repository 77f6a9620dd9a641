"""The results of commit 3b6ab38 that were wrong, and what they are now.

A failing pin prints the path of each result that differs. If the released one was wrong, add a row here,
under a comment that says why. A row is a pattern for the path, in which `*` stands for anything, and:

    a value        the right one
    Like(regex)    text that matches, for one row that covers several sentences
    GONE           it must not be there at all (end the pattern with `*` to take in an object's keys)

The first row that matches counts. A row that corrects nothing fails the tests.

    "rebuild/report/pools/tank#1/can_lose": 0,
    "smr/report/findings/slow_disk *#1/summary": Like("is slow"),
"""

from typing import NamedTuple

GONE = "(not there)"


class Like(NamedTuple):
    regex: str


CORRECTED = {}
