import pytest

from baytop.collectors.linux.ethernet import EthernetSource, parse_ethtool
from baytop.engine.samples.base import Frame
from baytop.engine.samples.network import EthernetPort, EthernetPorts
from baytop.engine.state import State
from tests.support.cases import examine
from tests.support.host_cases import later, only


def ethtool(own, partner=(), negotiation="on"):
    def modes(title, speeds):
        return (
            f"\t{title} link modes:  " + "\n\t\t".join(f"{it}baseT/Full" for it in speeds) + "\n"
            if speeds
            else ""
        )

    lists = (
        modes("Supported", (100, 1000, 10000))
        + modes("Advertised", own)
        + modes("Link partner advertised", partner)
    )
    return f"Settings for eth0:\n{lists}\tAuto-negotiation: {negotiation}\n"


def after(*ports):
    state = State()
    for port in ports:
        state.apply(Frame(state.time + 1, state.wall + 1, [EthernetPorts((port,))]))
        later(state, 1)
    return state


@pytest.mark.parametrize(
    ("speed", "text", "severities"),
    [
        (100, ethtool((100, 1000), (100, 1000)), ["warning"]),
        (1000, ethtool((1000, 10000), (1000, 10000)), ["warning"]),
        (100, ethtool((100, 1000)), ["info"]),
        (100, ethtool((100, 1000), (100,)), ["info"]),
        (1000, ethtool((1000, 10000)), []),
        (1000, ethtool((1000, 10000), (1000, 2500)), []),
        (100, ethtool((100,), (100, 1000)), []),
        (100, ethtool((), negotiation="off"), []),
        (100, "", []),
    ],
)
def test_a_port_is_judged_by_what_both_ends_offer(speed, text, severities):
    state = after(parse_ethtool("eth0", speed, text))
    assert [found.severity for found in state.findings.active] == severities


def test_a_port_that_slows_down_is_noticed_without_ethtool():
    assert (
        "it ran at 1 Gb/s before"
        in only(after(EthernetPort("eth0", 1000), EthernetPort("eth0", 100))).evidence
    )


def test_ethtool_is_asked_once_and_only_of_a_real_port(rig, tree, programs):
    tree.add_disk("sda", "A")
    for name in ("eth0", "br0"):
        tree.write(f"/sys/class/net/{name}/speed", "100")
        tree.write(f"/sys/class/net/{name}/operstate", "up")
    tree.link("/sys/class/net/eth0/device", "/sys/devices/card")
    programs.printing("ethtool", ethtool((100, 1000), (100, 1000)))
    assert only(examine(rig, EthernetSource)).summary == "eth0 runs at only 100 Mb/s"
    assert programs.calls("ethtool") == ["eth0"]
