"""`baytop`: the live monitor."""

from dataclasses import replace

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.screen import choose_palette, has_terminal, open_screen
from baytop.collectors.spawn import start_sampler


def run(options: Options) -> int:
    config = load_config(options).with_settings(role="monitor")
    palette = choose_palette(config)
    if not has_terminal():
        from baytop.cli.commands import snapshot

        return snapshot.run(options)
    if config.targets:
        from baytop.cli.several import monitor_hosts

        return monitor_hosts(options, config, palette)
    sampler = None if options.host else start_sampler()  # first, so that it loads while the rest does here
    from baytop.cli.attaching import attach
    from baytop.cli.ping_memory import PingMemory
    from baytop.cli.session import check_patterns, closing_feed, live_feed, start_recording, wait_until

    memory = PingMemory(options, config.settings)
    if sampler and not options.no_attach and (attached := attach(options, config.settings)):
        sampler.kill()  # it has not been greeted, so it has done nothing
        sampler.communicate()
        session = closing_feed(attached)
    else:
        attached = None
        session = live_feed(options, replace(config, settings=memory.apply(config.settings)), sampler=sampler)
    with session as feed:

        def ready() -> None:
            wait_until(feed, lambda state: state.frames)
            if not attached:
                check_patterns(feed.newest, config.settings)
            if options.record:
                start_recording(feed, options.record)

        return open_screen(feed, config, palette, ready, memory.remember)
