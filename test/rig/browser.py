"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""
import base64
import contextlib
import http.client
import json
import os

from rig import free_port, listening, tool, wait_until

TAB, ENTER = "\ue004", "\ue007"


class Browser:
    def __init__(self, shop):
        self.port, self.session = free_port(), ""
        shop.spawn(tool("chromedriver"), f"--port={self.port}")
        wait_until(lambda: listening(self.port), "ChromeDriver")
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
                 "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={shop.dir}/profile",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        options = {"binary": tool("chromium"), "args": flags, "prefs": {"download.default_directory": str(shop.dir)}}
        self.session = "/" + self.call("", capabilities={"alwaysMatch": {"acceptInsecureCerts": True, "goog:chromeOptions": options}})["sessionId"]

    def call(self, path, method="POST", **parameters):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)) as link:
            link.request(method, f"/session{self.session}{path}", json.dumps(parameters) if method == "POST" else None)
            answer = link.getresponse()
            value = json.load(answer)["value"]
        assert answer.status == 200, value["message"]
        return value

    def open(self, url):
        self.call("/url", url=url)

    def value(self, expression):
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def element(self, xpath):
        return "/element/" + next(iter(self.call("/element", using="xpath", value=xpath).values()))

    def click(self, xpath):
        self.call(self.element(xpath) + "/click")

    def type(self, xpath, text):
        self.call(self.element(xpath) + "/clear")
        self.call(self.element(xpath) + "/value", text=text)

    def press(self, keys):
        """Wherever the focus is."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def await_text(self, text):
        wait_until(lambda: text in self.value("document.body ? document.body.innerText : ''"), repr(text))

    def emulate(self, width, height, scheme="light"):
        self.call("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride",
                  params={"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.call("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params={"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot", "GET"))

    def close(self):
        self.call("", "DELETE")
