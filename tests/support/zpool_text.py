"""Made-up output of `zpool status`."""

import textwrap

DATE = "Mon Mar  2 10:00:00 2026"
EPOCH = 1772445600
MIRROR = """
    mirror-0  ONLINE 0 0 0
      sda     ONLINE 0 0 0
      sdb     ONLINE 0 0 0
"""


def status(vdevs=MIRROR, scan="", state="ONLINE", name="tank", errors="No known data errors"):
    """`vdevs` are the rows below the pool's own, and a row that is one word is a class's heading."""
    rows = textwrap.dedent(vdevs).strip("\n").splitlines()
    table = "".join(f"\t  {row}\n" if " " in row else f"\t{row}\t\n" for row in rows)
    return (
        f"  pool: {name}\n state: {state}\n{scan}{scan and chr(10)}config:\n\n"
        f"\tNAME      STATE     READ WRITE CKSUM\n\t{name}  {state}  0 0 0\n{table}\nerrors: {errors}\n"
    )


def install_zpool(programs, text):
    """An older zpool, which has no JSON."""
    programs.printing("zpool", text, 'case "$*" in *-j*) exit 2 ;; status*) ;; *) exit 1 ;; esac')
