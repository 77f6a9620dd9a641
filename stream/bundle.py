"""Packs installed packages into a zip file whose bytes depend only on their content."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from importlib.util import find_spec
from pathlib import Path

SAMPLER = ("baytop.collectors", "baytop.controls", "baytop.engine", "baytop.stream", "sh", "pyudev", "psutil")
_LEFT_OUT = ("__pycache__", "tests")


def _walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}/{entry.name}") if entry.name not in _LEFT_OUT else ()
        elif not entry.name.endswith(".pyi"):
            yield f"{prefix}/{entry.name}", entry.read_bytes()


def package_files(packages: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Packages that are not installed are passed over. None is imported."""
    yield "baytop/__init__.py", b""
    for package in packages:
        spec, place = find_spec(package), package.replace(".", "/")
        if spec is None or spec.origin is None:
            continue
        if spec.submodule_search_locations is None:
            yield f"{place}.py", spec.loader.get_data(spec.origin)  # type: ignore[union-attr]
        else:
            folder = Path(spec.origin).parent
            place = "bundled-psutil/psutil" if package == "psutil" else place
            if folder.is_dir() or package != "psutil":
                yield from _walk(folder if folder.is_dir() else files(package), place)


def pack(contents: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in contents:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def bootstrap_source() -> str:
    return files("baytop.stream").joinpath("bootstrap.py").read_text()
