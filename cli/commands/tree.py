"""`baytop tree`."""

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.live.quick_check import look


def run(options: Options) -> int:
    for part in look(options, load_config(options), options.seconds).parts:
        print(part.type, part.name, *(f"< {lower.name}" for lower in part.rests_on))
    return 0
