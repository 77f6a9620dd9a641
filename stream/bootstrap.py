"""Unpacks a bundle into a private folder and runs it, for the single file and for the far end of ssh.

It stands alone and is written for Python 3.6, so that an old Python can at least say that it is too old.
"""

import hashlib
import io
import os
import shutil
import stat
import sys
import tempfile
import zipfile

HAVE, NEED = b"baytop: have it\n", b"baytop: send it\n"
_NOEXEC = getattr(os, "ST_NOEXEC", 0)
_KEPT = 3


def _require_new_python(arguments: "list[str]") -> None:
    if sys.version_info[:2] >= (3, 11) or os.environ.get("BAYTOP_FOUND_PYTHON"):
        return
    for minor in range(20, 10, -1):
        python = shutil.which(f"python3.{minor}")
        if python and os.spawnv(os.P_WAIT, python, [python, "-c", "import os; os.close(2)"]) == 0:
            os.execve(python, [python, *arguments], dict(os.environ, BAYTOP_FOUND_PYTHON="1"))
    sys.exit(
        "baytop needs Python 3.11 or newer, and this is {}.{}. (TrueNAS CORE 13's own Python 3.9 is too old.)".format(
            *sys.version_info
        )
    )


def _private_folders() -> "list[str]":
    """Those that only this user can change; the ones that allow compiled code come first."""
    user = os.geteuid()
    folders: list[str] = []
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places = [(cache, "baytop")] + [(place, f"baytop-{user}") for place in ("/var/tmp", "/tmp", "/dev/shm")]
    for parent, name in places:
        folder = os.path.join(parent, name)
        try:
            if (
                parent == cache
                and not os.path.isdir(parent)
                and os.stat(os.path.dirname(parent)).st_uid == user
            ):
                os.mkdir(parent, 0o700)
            above = os.stat(parent)
            if above.st_uid not in (0, user) or (above.st_mode & 0o002 and not above.st_mode & stat.S_ISVTX):
                continue
            if not os.path.lexists(folder):
                os.mkdir(folder, 0o700)
            status = os.lstat(folder)
            if stat.S_ISDIR(status.st_mode) and status.st_uid == user and not status.st_mode & 0o022:
                if not os.statvfs(folder).f_flag & _NOEXEC and os.access(folder, os.W_OK):
                    return [folder, *folders]
                folders.append(folder)
        except OSError:
            continue
    return folders


def _unpack(archive: zipfile.ZipFile, folders: "list[str]", digest: str) -> "str | None":
    for folder in folders:
        draft, target = None, os.path.join(folder, digest)
        try:
            draft = tempfile.mkdtemp(dir=folder, prefix="unpacking-")
            archive.extractall(draft)
            os.rename(draft, target)  # so that a folder of that name is always whole
            earlier = [os.path.join(folder, name) for name in os.listdir(folder) if len(name) == len(digest)]
            for old in sorted(earlier, key=os.path.getmtime)[:-_KEPT]:
                shutil.rmtree(old, ignore_errors=True)
        except OSError:
            if draft:
                shutil.rmtree(draft, ignore_errors=True)
        if os.path.isdir(target):
            return target
    return None


def _unpacked(folders: "list[str]", digest: str) -> "str | None":
    return next((os.path.join(it, digest) for it in folders if os.path.isdir(os.path.join(it, digest))), None)


def _use(place: str) -> None:
    sys.path[:0] = [place, os.path.join(place, "bundled-psutil")]


def run_file(path: str, digest: str) -> None:
    """With nowhere to write, it runs from inside the file: slower to start, and with the system's psutil."""
    _require_new_python(sys.argv)
    folders = _private_folders()
    place = _unpacked(folders, digest) or _unpack(zipfile.ZipFile(path), folders, digest)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != os.path.abspath(path)]
    _use(place or os.path.abspath(path))
    __import__("baytop.cli.main", fromlist=["main"]).main()


def run_remote(source: str, digest: str, size: int) -> None:
    _require_new_python(
        ["-c", f"source = {source!r}; exec(source); run_remote(source, {digest!r}, {size})", *sys.argv[1:]]
    )
    os.environ["SSH_CONNECTION"] = " ".join(sys.argv[1:])  # sudo drops it
    sys.path[:] = [entry for entry in sys.path if entry]
    folders = _private_folders()
    place = _unpacked(folders, digest)
    os.write(1, HAVE if place else NEED)
    if not place:
        data = b""
        while len(data) < size:
            part = os.read(0, size - len(data))
            if not part:
                sys.exit("the connection closed")
            data += part
        if not hashlib.sha256(data).hexdigest().startswith(digest):
            sys.exit("the sampler was damaged on its way")
        place = _unpack(zipfile.ZipFile(io.BytesIO(data)), folders, digest)
        if not place:
            sys.exit(
                "there is no private, writable folder for the sampler: tried ~/.cache, /var/tmp and /tmp"
            )
        os.write(1, HAVE)
    _use(place)
    __import__("baytop.stream.relay", fromlist=["main"]).main()
