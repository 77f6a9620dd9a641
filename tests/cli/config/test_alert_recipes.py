"""`baytop doctor --alert`, and the recipes of docs/alerts.md against mock servers on loopback."""

import email
import email.policy
import http.server
import json
import re
import shutil
import socketserver
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import tomli

from baytop.collectors.programs.running import Programs
from baytop.engine.findings.finding import Finding
from baytop.stream.alerts.alert import Alert, variables_for
from baytop.stream.alerts.command import run_alert_command
from baytop.stream.alerts.dispatcher import DeliveryError
from tests.support.command import baytop
from tests.support.watcher import Inbox

PAGE = Path(__file__).parents[3] / "docs" / "alerts.md"
HOT = Finding(
    "hot_disk", "A", "warning", "sda ($(id) '%s\") is too hot: 60 °C", (".", "limit 55 °C"), "Check the fans."
)
VARIABLES = variables_for([Alert("raised", HOT, "nas", 0.0)])


def recipe(program, example, mock):
    """The page's own command, with the mock in the place of its example server."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    (text,) = (
        block for block in re.findall(r"```toml\n(.*?)```", PAGE.read_text("utf-8"), re.S) if program in block
    )
    assert text.count(example) == 1
    return tomli.loads(text.replace(example, mock))["alert_command"]


@contextmanager
def serving(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.refusing = [], False
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server, server.server_address[1]
        finally:
            server.shutdown()


class Ntfy(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 mock\r\n")
        for line in self.rfile:
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(data, policy=email.policy.default))
            refused = self.server.refusing and line.startswith(b"RCPT")
            self.wfile.write(b"450 try later\r\n" if refused else b"250 ok\r\n")


def test_the_recipe_for_a_phone(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Ntfy) as (server, port):
        command = recipe("apprise", "ntfys://ntfy.example.org", f"ntfy://127.0.0.1:{port}")
        run_alert_command(Programs(), command, VARIABLES)
    (message,) = server.received
    assert (message["topic"], message["title"]) == ("my-nas", f"nas: warning, {HOT.summary}")
    assert message["message"].splitlines()[-2:] == ["- limit 55 °C", "Check the fans."]


def test_the_recipe_for_mail():
    with serving(Smtp) as (server, port):
        command = recipe("msmtp", "mail.example.org --port=25", f"127.0.0.1 --port={port}")
        run_alert_command(Programs(), command, VARIABLES)
        server.refusing = True
        with pytest.raises(DeliveryError, match="not accepted"):
            run_alert_command(Programs(), command, VARIABLES)
    (message,) = server.received
    assert (message["To"], message["Subject"]) == ("me@example.org", "nas: hot_disk raised (warning)")
    assert message.get_content().splitlines() == VARIABLES["BAYTOP_MESSAGE"].splitlines()


def test_doctor_sends_a_test_and_says_how_it_went(tree, programs, tmp_path, command):
    assert "needs an `alert_command`" in command("doctor", "--alert", status=2).err
    tree.add_disk("sda", "SERIAL-A")
    inbox = Inbox(programs)
    (config := tmp_path / "config.toml").write_text('alert_command = "notify"\ninterval = 0.1')
    assert "has taken a test alert" in baytop("doctor", "--alert", "--config", config).stdout
    assert inbox.changes == ["test"]
    inbox.fail()
    assert "no route to the relay" in baytop("doctor", "--alert", "--config", config, status=1).stderr
