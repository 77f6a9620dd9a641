"""An idle USB disk that goes has dropped off only if the kernel complained of its own path."""

import pytest

from tests.support.cases import examine, warnings


@pytest.mark.parametrize(
    ("complaint", "expected"),
    [
        ("usb 1-4: reset low-speed USB device number 3 using xhci_hcd", []),
        ("usb 2-1.3: device descriptor read/64, error -71", []),
        ("usb usb2-port3: Cannot enable. Maybe the USB cable is bad?", []),
        ("usb 2-1.4: device descriptor read/64, error -71", ["usb_dropout"]),
        ("usb 2-1: reset SuperSpeed USB device number 2 using xhci_hcd", ["usb_dropout"]),
        ("usb 2-1-port4: Cannot enable. Maybe the USB cable is bad?", ["usb_dropout"]),
        ("usb usb1-port1: over-current condition", ["usb_dropout"]),
        ("xhci_hcd 0000:05:00.0: ERROR unknown event type 37", []),
        ("xhci_hcd 0000:00:14.0: ERROR unknown event type 37", ["usb_dropout"]),
    ],
)
def test_only_trouble_on_its_own_path_counts(tree, rig, complaint, expected):
    tree.add_usb_disk("sdh", "IDLE", port="2-1.4")
    tree.log(complaint, ago=50)
    tree.log("usb 2-1.4: USB disconnect, device number 4")
    state = examine(rig)
    assert [kind for kind, *_ in warnings(state) if kind == "usb_dropout"] == expected
