"""Packs installed packages into a zip file whose bytes depend only on their content."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Union

SAMPLER = (
    "baytop.collectors",
    "baytop.controls",
    "baytop.engine",
    "baytop.stream",
    "sh",
    "pyudev",
    "tomli",
    "psutil",
)
_COMPILED = re.compile(r".*\.(so(\.\d+)*|pyd|dylib|dll)")
Traversable = Union[Path, zipfile.Path]
_PSUTIL_PLACE = "bundled-psutil/psutil"
"""It has its own entry on the import path, which is dropped where its compiled part does not fit."""


def walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    entries: list[Traversable] = [*folder.iterdir()]
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name in ("__pycache__", "tests") or entry.name.endswith(".pyi") or entry.name[0] == ".":
            continue
        if entry.is_dir():
            yield from walk(entry, f"{prefix}/{entry.name}")
        else:
            yield f"{prefix}/{entry.name}", entry.read_bytes()


def is_compiled(name: str) -> bool:
    return bool(_COMPILED.fullmatch(name))


def _locate(path: Path) -> Traversable:
    """Find a file or folder, which may be inside the single file."""
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    return zipfile.Path(archive).joinpath(str(path.relative_to(archive))) if archive else path


def package_files(packages: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file of those packages that are installed, importing none."""
    yield "baytop/__init__.py", b""
    for package in packages:
        # `find_spec` asks a module that is already imported, and sh replaces itself with one that has no spec.
        spec = find_spec(package) if "." in package else PathFinder.find_spec(package)
        if spec is None or spec.origin is None:
            continue
        place = _PSUTIL_PLACE if package == "psutil" else package.replace(".", "/")
        if spec.submodule_search_locations is None:
            yield f"{place}.py", _locate(Path(spec.origin)).read_bytes()
        else:
            for name, data in walk(_locate(Path(spec.origin).parent), place):
                # tomli's wheels have each module twice: as source, and compiled for one Python.
                if not (package == "tomli" and is_compiled(name)):
                    yield name, data


def pack(contents: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in contents:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def bootstrap_source() -> str:
    return files("baytop.stream.transport").joinpath("bootstrap.py").read_text(encoding="utf-8")
