"""Shell scripts that stand in for external programs."""

import os


class StandInPrograms:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def add(self, name, script):
        draft = self.folder / f".{name}"
        draft.write_text(f'#!/bin/sh\necho "$*" >>"{self.folder}/{name}.calls"\n{script}\n')
        draft.chmod(0o755)
        draft.replace(self.folder / name)

    def printing(self, name, output, first=""):
        """`first` is shell code that runs before the output is printed."""
        (self.folder / f"{name}.out").write_text(output)
        self.add(name, f'{first}\ncat "{self.folder}/{name}.out"')

    def calls(self, name):
        log = self.folder / f"{name}.calls"
        return log.read_text().splitlines() if log.exists() else []
