"""Headless Chromium, driven through ChromeDriver's own protocol."""

import base64
import json
import os
import re
import subprocess
import urllib.request

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]
# Without this cache, going back loads the page anew, as it does once the browser has dropped the page.
FLAGS += ["--disable-features=BackForwardCache"]
# Control-A, and Backspace.
_CLEAR = "\ue009a\ue000\ue003"


class Chromium:
    def __enter__(self):
        self._driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True)
        port = next(
            found[1] for line in self._driver.stdout if (found := re.search(r"successfully on port (\d+)", line))
        )
        self._url = f"http://127.0.0.1:{port}/session"
        # As root, Chromium starts only without its sandbox.
        options = {"args": [*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])]}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
        self._url += "/" + self._ask("", capabilities={"alwaysMatch": wanted})["sessionId"]
        return self

    def __exit__(self, *_):
        self._ask("", method="DELETE")
        self._driver.terminate()
        self._driver.wait()

    def open(self, path, width=1100, height=900, scheme="light"):
        self._emulate(width, height, "", scheme)
        self.leave()
        self.requests()
        self._ask("/url", url=path.as_uri())

    def as_printed(self, scheme="light"):
        """Lays the page out as for a sheet of A4 with the usual margins."""
        self._emulate(718, 1040, "print", scheme)
        self.evaluate("dispatchEvent(new Event('beforeprint'))")

    def leave(self):
        self._ask("/url", url="about:blank")

    def back(self):
        self._ask("/back")

    def reload(self):
        self._ask("/refresh")

    def evaluate(self, expression):
        return self._ask("/execute/sync", script=f"return {expression}", args=[])

    def type(self, selector, text):
        """In place of what the field has."""
        self._ask(f"/element/{self._element(selector)}/value", text=f"{_CLEAR}{text}")

    def click(self, selector):
        self._ask(f"/element/{self._element(selector)}/click")

    def console(self):
        return [entry["message"] for entry in self._ask("/se/log", type="browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self._ask("/se/log", type="performance"))
        return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]

    def screenshot(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(self._ask("/screenshot", method="GET")))

    def _emulate(self, width, height, media, scheme):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._ask("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=size)
        look = {"media": media, "features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self._ask("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params=look)

    def _element(self, selector):
        return next(iter(self._ask("/element", using="css selector", value=selector).values()))

    def _ask(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self._url + path, data, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as answer:
            return json.load(answer)["value"]
