"""`baytop replay`."""

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.recorded import WARM_UP_S, Choice, choose
from baytop.cli.recorded_hosts import HostChoices, choose_hosts, recorded_session
from baytop.cli.screen import choose_palette, open_screen, require_terminal
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.recording.reader import Recording


def run(options: Options) -> int:
    if hosts := choose_hosts(options):
        return play_hosts(options, hosts)
    return play(options, choose(options))


def play_hosts(options: Options, hosts: HostChoices, title: str = "") -> int:
    config = load_config(options)
    palette = choose_palette(config)
    require_terminal("baytop report FILE")
    with recorded_session(hosts, title) as session:
        if (start := hosts.stretch.start - session.shift) > session.playback.earliest_seek:
            session.start_seek(start)
            session.play()
        return open_screen(session, config, palette)


def play(options: Options, source: "str | Choice", title: str = "") -> int:
    config = load_config(options)
    palette = choose_palette(config)
    choice = Choice.of([source]) if isinstance(source, str) else source
    feed = open_replay(choice, title)
    try:
        require_terminal("baytop report FILE")
        return open_screen(feed, config, palette)
    finally:
        feed.close()


def open_replay(choice: Choice, title: str = "") -> ReplayFeed:
    """Returns a feed of the chosen minutes, which plays from the chosen moment if there is one."""
    window = (choice.stretch.start - WARM_UP_S, choice.stretch.end)
    feed = ReplayFeed(Recording(*choice.paths, window=window), title or choice.title)
    if choice.stretch.start > feed.playback.earliest_seek:
        feed.seek(choice.stretch.start)
        feed.play()
    return feed
