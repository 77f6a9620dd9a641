"""`baytop replay`."""

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.screen import choose_palette, open_screen, require_terminal
from baytop.stream.playback.recorded_host import ReplayFeed


def run(options: Options) -> int:
    return play(options, options.file)


def play(options: Options, path: str, title: str = "") -> int:
    config = load_config(options)
    palette = choose_palette(config)
    feed = ReplayFeed(path, title)
    try:
        require_terminal("baytop report FILE")
        return open_screen(feed, config, palette)
    finally:
        feed.close()
