"""Headless browsers that reach no network. Each has one tab, and both have the same methods."""

import base64
import json
import os
import select
import signal
import socket
import subprocess
from itertools import count

from .project import wait_until

PATIENCE = 60
CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {
    # Any free port, whose number Firefox then writes into the profile.
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "widget.gtk.overlay-scrollbars.enabled": True,
}


class Chromium:
    """Driven through its DevTools pipe. `events` has what happened since the latest page began to load."""

    PROGRAMS = ("chromium",)

    def __init__(self, executable, profile):
        flags = [*CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium reads commands from descriptor 3, and replies on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", executable, *flags]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._numbers, self._unread, self._tab, self.events = count(1), b"", {}, []
        target = self._call("Target.createTarget", url="about:blank")
        self._tab = self._call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self._call(f"{domain}.enable")

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            data = os.read(self._process.stdout.fileno(), 2**20)
            assert data, "Chromium has ended"
            self._unread += data
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def _call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != number:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1200, height=800, scheme="light"):
        self._call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self._call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def evaluate(self, script):
        found = self._call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._call("Page.captureScreenshot")["data"]))

    def print(self, path):
        path.write_bytes(base64.b64decode(self._call("Page.printToPDF")["data"]))


class Firefox:
    """Driven through Marionette. Its window cannot be as narrow as a phone, so the page is in a frame."""

    PROGRAMS = ("firefox-esr", "firefox")

    def __init__(self, executable, profile):
        lines = (f"user_pref({name!r}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items())
        (profile / "user.js").write_text("\n".join(lines))
        self._process = subprocess.Popen(
            [executable, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={"HOME": str(profile), "PATH": os.defpath, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._frame, self._numbers = profile / "frame.html", count(1)
        port = profile / "MarionetteActivePort"
        try:
            wait_until(lambda: port.exists() and port.read_text(), PATIENCE)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as connection:
                self._stream = connection.makefile("rwb")
            self._receive()
            self._call("NewSession")
            self._call("SetWindowRect", width=1500, height=1200)
        except BaseException:
            self._kill()
            raise

    def _kill(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self):
        self._stream.close()
        self._kill()

    def _receive(self):
        """A message is its length, a colon and JSON."""
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def _call(self, command, **params):
        message = json.dumps([0, next(self._numbers), f"WebDriver:{command}", params]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def open(self, path, width=1200, height=800):
        self._page = path
        self._frame.write_text(
            f'<body style="margin: 0"><iframe src="{path.as_uri()}" width={width} height={height} '
            'style="border: 0"></iframe>'
        )
        self._call("Navigate", url=self._frame.as_uri())
        self._call("SwitchToFrame", id=0)

    def evaluate(self, script):
        return self._call(
            "ExecuteScript", script="return eval(arguments[0])", args=[script], sandbox="default"
        )

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._call("TakeScreenshot", full=False)))

    def print(self, path):
        self._call("Navigate", url=self._page.as_uri())
        path.write_bytes(base64.b64decode(self._call("Print")))
