"""Whether a disk is known to use shingled recording."""

import re
from functools import cache, lru_cache
from pkgutil import get_data

from baytop.engine.model.context import Context
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.samples.hardware import Smart


@cache
def _families() -> list[tuple[re.Pattern[str], str]]:
    import tomli

    data = tomli.loads((get_data("baytop.engine.model.inventory", "smr_models.toml") or b"").decode())
    return [(re.compile("|".join(family["models"])), family["source"]) for family in data["family"]]


@lru_cache(maxsize=256)
def listed_as_smr(model: str) -> str:
    """Return the list that names the model, or nothing."""
    joined = re.sub(r"[\s_]", "", model.upper())  # a USB bridge may split it
    return next((source for pattern, source in _families() if pattern.search(joined)), "")


def smr_evidence(context: Context, disk: DiskState) -> str:
    smart = context.facts.get(Smart, disk.id)
    if disk.info.zoned or (smart and smart.zoned in ("device_managed", "host_aware")):
        return f"{disk.info.model or disk.name} declares itself SMR"
    for model in (disk.info.model, smart.model if smart else ""):
        if source := listed_as_smr(model):
            return f"{model} is drive-managed SMR according to {source}"
    return ""
