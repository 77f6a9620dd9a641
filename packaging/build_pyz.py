"""Builds the single file from the packages that are installed beside baytop: `build_pyz.py OUTPUT`."""

import re
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from baytop.stream.transport.bundle import bootstrap_source, digest_of, pack, package_files

_OWN = ("cli", "collectors", "controls", "engine", "stream", "themes", "tui")
_COMPILED = re.compile(r".*\.(so(\.\d+)*|pyd|dylib|dll)")
_LICENCE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE).*", re.IGNORECASE)
_START = """
if __name__ == "__main__":
    run_file(os.path.dirname(__file__), {digest!r})
"""


def _with_dependencies(name: str, extras: str = "") -> Iterator[str]:
    """Those that are not installed are for another platform or Python."""
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return
    yield distribution.name
    for requirement in distribution.requires or ():
        needed, its_extras = re.findall(r"^([\w.-]+)\s*(?:\[(.*?)\])?", requirement)[0]
        only_for = re.search(r"""extra\s*==\s*["'](.+?)["']""", requirement)
        if not only_for or only_for[1] in extras.split(","):
            yield from _with_dependencies(needed, its_extras)


def _notices(name: str) -> Iterator[tuple[str, bytes]]:
    """Its licence, which must travel with it, and the metadata from which it reads its version."""
    for path in sorted(metadata.files(name) or ()):
        if path.parts[0].endswith(".dist-info") and (path.name == "METADATA" or _LICENCE.match(path.name)):
            yield path.as_posix(), path.read_binary()


def build() -> bytes:
    distributions = set(_with_dependencies("baytop"))
    libraries = sorted(
        package
        for package, providers in metadata.packages_distributions().items()
        if package.isidentifier() and package != "__pycache__" and distributions - {"baytop"} & {*providers}
    )
    contents = list(package_files([*(f"baytop.{folder}" for folder in _OWN), *libraries]))
    contents += [notice for name in sorted(distributions) for notice in _notices(name)]
    for name, _ in contents:
        if _COMPILED.fullmatch(name) and not name.startswith("bundled-psutil/"):
            sys.exit(f"{name} is compiled code, which would tie the file to one Python and one platform")
    start = bootstrap_source() + _START.format(digest=digest_of(pack(contents)))
    return b"#!/usr/bin/env python3\n" + pack([("__main__.py", start.encode()), *contents])


if __name__ == "__main__":
    output = Path(sys.argv[1])
    output.write_bytes(build())
    output.chmod(0o755)
    print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")
