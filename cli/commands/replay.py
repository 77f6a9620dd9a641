"""`baytop replay`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.recordings.choice import choose
from baytop.cli.recordings.hosts import choose_hosts, recorded_session
from baytop.cli.screen import choose_palette, open_screen, require_terminal
from baytop.engine.feed import Feed


def run(options: Options, title: str = "") -> int:
    config = load_config(options)
    palette = choose_palette(config)
    with open_replay(options, title) as feed:
        require_terminal("baytop report FILE")
        return open_screen(feed, config, palette)


@contextmanager
def open_replay(options: Options, title: str = "") -> Iterator[Feed]:
    """Yield a feed of the chosen minutes, which plays from the chosen moment if there is one."""
    with ExitStack() as opened:
        if hosts := choose_hosts(options):
            session = opened.enter_context(recorded_session(hosts, title))
            feed: Feed = session
            start = hosts.stretch.start - session.shift
            seek: Callable[[float], None] = feed.start_seek
        else:
            choice = choose(options)
            feed = opened.enter_context(closing(choice.replay(title)))
            start, seek = choice.stretch.start, feed.seek
        if start > feed.playback.earliest_seek:
            seek(start)
            feed.play()
        yield feed
