"""`baytop demo`."""

from importlib.resources import as_file, files

from baytop.cli.arguments import Options
from baytop.cli.commands.replay import play
from baytop.cli.errors import UsageError
from baytop.cli.screen import has_terminal

DEMOS = {
    "rebuild": "a dRAID rebuild that waits on one slow disk",
    "smr": "SMR disks stall under writes, and pings stall with them",
    "usb-crash": "two USB disks drop under load, and their pool is suspended",
    "hang": "one disk of 91 stops answering",
    "nfs": "NFS writes wait on a slow log device",
}
_ORIGIN = "recorded in a test VM, with the fault provoked"


def run(options: Options) -> int:
    name = options.name or "rebuild"
    if name not in DEMOS:
        raise UsageError(f"there is no demo {name!r}; choose from {', '.join(DEMOS)}")
    with as_file(files("baytop.cli") / "demos" / f"{name}.baytop") as path:
        if has_terminal():
            return play(options, str(path), f"demo {name}, from a test VM")
        print(f"Demos, each {_ORIGIN}. In a terminal, `baytop demo NAME` plays one.")
        print("".join(f"  {known:10} {text}\n" for known, text in DEMOS.items()))
        from baytop.cli.commands import report

        return report.run(Options(files=[str(path)]))
