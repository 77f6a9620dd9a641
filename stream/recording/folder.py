"""A recording of several hosts is a folder: an ordinary recording of each, and one of the links to them."""

import os
from urllib.parse import quote

LINKS_FILE = "links"


def host_file(folder: str, target: str) -> str:
    return os.path.join(folder, f"{quote(target, safe='@')}.baytop")


def links_file(folder: str) -> str:
    return os.path.join(folder, LINKS_FILE)


def is_of_several_hosts(path: str) -> bool:
    return os.path.isfile(links_file(path))
