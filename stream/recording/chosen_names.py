"""Hides the words that people chose for mounts, labels and programs, and keeps the ordinary ones.

Each word has one stand-in, so a path still lies under its mount, and a volume's names still match.
"""

import re
from collections.abc import Callable, Collection, Iterable

from baytop.stream.recording.safe_words import is_ordinary

_WORD = re.compile(r"(\\x[0-9a-f]{2}|\\0[0-7]{2}|%20)|([^\W_]+?)(p\d+)?(?![^\W_])")
"""An escaped character, or a word and the number of a partition."""
_NAME_IN_TEXT = re.compile(
    r"(?:\b(?:mapper|by-(?:part)?label|gpt|label)/|\bdm-name-|/dev/md/|/(?:home|media)/)([^\s,;)]+)"
    r"|\bINFO: task (.+):\d+ blocked"
    r"|\b(?:Kill(?:ed)? process|pid) \d+ \((.*?)\)"
    r"|\block(?:up|ed) .*\[(.+):\d+\]"
    r"|\bBad page \w+ in process (.+?) +p"
    r"|\bnfs server [^\s:]+:(\S+)"
)


def names_in(text: str) -> list[str]:
    """Return the names that their place in a path or in a kernel's line gives away."""
    return list(map("".join, _NAME_IN_TEXT.findall(text)))


def _words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for _, word, _ in _WORD.findall(text) if word]


def hider(names: Collection[str], shown: Iterable[str]) -> Callable[[str], str]:
    """Return a function that hides the words of `names`, but for those that `shown` has anyway."""
    kept = set(_words(shown))
    private = dict.fromkeys(word for word in _words(names) if word not in kept and not is_ordinary(word))
    taken = [int(word[4:]) for word in _words(names) if re.fullmatch(r"NAME\d{3,9}", word)]
    stand_ins = {word: f"NAME{number:03}" for number, word in enumerate(private, max(taken, default=0) + 1)}

    def substitute(match: re.Match[str]) -> str:
        return stand_ins[match[2]] + (match[3] or "") if match[2] in stand_ins else match[0]

    return lambda text: _WORD.sub(substitute, text) if stand_ins else text
