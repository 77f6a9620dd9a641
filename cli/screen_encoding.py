"""Whether the terminal can show more than ASCII."""

import locale
import os


def has_utf8() -> bool:
    """Go by the user's own variables first, since Python quietly turns the C locale into UTF-8."""
    chosen = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C")
    coerced = chosen == os.environ.get("LC_CTYPE") == "C.UTF-8" and os.environ.get("LANG") in ("C", "POSIX")
    named = "utf8" in chosen.lower().replace("-", "")
    return not coerced and (
        named or ("." not in chosen and locale.nl_langinfo(locale.CODESET) == "UTF-8" and len(chosen) > 5)
    )
