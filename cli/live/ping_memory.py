"""Remembers the ping targets that were chosen on the screen, for each host."""

from dataclasses import replace

from baytop.cli.arguments import Options
from baytop.collectors.state_files import load_state, save_state, state_folder
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.host_relations import LOCAL

Memory = dict[str, tuple[tuple[str, ...], tuple[str, ...]]]
"""By host: what the config said at the time, and what was chosen."""


class PingMemory:
    """A flag beats the choice, and so does a config that has been changed since."""

    def __init__(self, options: Options, settings: Settings, target: str = LOCAL) -> None:
        """`target` is the host among several."""
        self._path = state_folder() / "ping.json"
        self._host, self._overruled = options.host or ("" if target == LOCAL else target), bool(options.ping)
        self._configured = () if options.ping else settings.ping
        self._memory = load_state(self._path, Memory)

    def apply(self, settings: Settings) -> Settings:
        configured, chosen = self._memory.get(self._host, (None, ()))
        return settings if self._overruled or configured != settings.ping else replace(settings, ping=chosen)

    def remember(self, targets: tuple[str, ...]) -> None:
        self._memory[self._host] = (self._configured, targets)
        save_state(self._path, self._memory)
