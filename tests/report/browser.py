"""Headless Chromium, driven over its debugging pipes. It resolves no host name, so nothing leaves the machine."""

import base64
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tests.support.server import eventually

_FLAGS = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
    "--remote-debugging-pipe",
)


class Browser:
    def __init__(self, commands: BinaryIO, answers: BinaryIO) -> None:
        self._commands, self._answers, self._unread = commands, answers, b""
        self._session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Network", "Page", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def call(self, method: str, **parameters: Any) -> dict[str, Any]:
        self._commands.write(
            json.dumps({"id": 1, "method": method, "params": parameters, **self._session}).encode() + b"\0"
        )
        while True:
            while b"\0" not in self._unread:
                self._unread += (chunk := self._answers.read(1 << 16))
                assert chunk, "Chromium ended"
            raw, _, self._unread = self._unread.partition(b"\0")
            if "id" in (message := json.loads(raw)):
                assert "error" not in message, message
                return message["result"]
            self.events.append(message)

    def show(self, page: Path, width: int = 1100, height: int = 900, scheme: str = "light") -> None:
        self.events.clear()
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Page.navigate", url=page.as_uri())
        eventually(lambda: self.value("location.protocol + document.readyState") == "file:complete")

    def value(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def press(self, key: str, text: str = "") -> None:
        code = {"Tab": 9, "Enter": 13, "Escape": 27}.get(key, 0)
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=code)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def browsing(profile: Path) -> Iterator[Browser]:
    # Chromium wants its pipes as descriptors 3 and 4.
    line = [
        "sh",
        "-c",
        'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null',
        "sh",
        *_FLAGS,
        f"--user-data-dir={profile}",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(line, bufsize=0, env=os.environ | {"HOME": str(profile)}, **pipes) as process:
        try:
            yield Browser(process.stdin, process.stdout)
        finally:
            process.terminate()
