from tests.support.zpool_text import install_zpool, status

DEGRADED = "raidz2-0 DEGRADED 0 0 0\n  sda FAULTED 0 0 0\n  sdb ONLINE 0 0 0\n  sdc ONLINE 0 0 0"


async def test_capital_m_mutes_the_selected_finding_and_unmutes_it(live, programs):
    install_zpool(programs, status(DEGRADED, state="DEGRADED"))
    async with live() as screen:
        await screen.press("9")
        await screen.until("1 now")
        await screen.press("M", "right", "enter")
        await screen.until("1 now (1 muted)")
        assert screen.line_with("muted  ", "unless it gets worse") and "all is well" not in screen.text
        await screen.press("M")
        await screen.until("1 now, 0 over")
