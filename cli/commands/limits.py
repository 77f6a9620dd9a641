"""`baytop limits`."""

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.config.checks import BadKey
from baytop.cli.config.findings import all_kinds, kind_name
from baytop.cli.errors import UsageError
from baytop.cli.reports.layout import Section, Table, as_text


def run(options: Options) -> int:
    kinds, chosen = all_kinds(), load_config(options).settings.limits
    if options.name is not None:
        try:
            name = kind_name(options.name)
        except BadKey as error:
            raise UsageError(str(error)) from None
        kinds = {name: kinds[name]}
    rows = []
    for name, kind in sorted(kinds.items()):
        for key, limit in kind.limits.items():
            own = chosen.get(f"{name}.{key}")
            value = f"{limit.default if own is None else own:g} {limit.unit}".rstrip()
            rows.append(
                [name, key, value + ("" if own is None else f" (default {limit.default:g})"), limit.meaning]
            )
    if not rows:
        print(f"{options.name} has no limit that the config can change")
        return 0
    example = f"To change one, put `{rows[0][1]} = NUMBER` under [limits.{rows[0][0]}] in the config."
    print(as_text([Section("Limits", [example], Table(["kind", "limit", "value", "meaning"], rows))]))
    return 0
