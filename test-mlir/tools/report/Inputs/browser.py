"""Opens pages in headless Chromium, prints what a reader sees of each, and saves a screenshot beside it.

It fails if a page runs or fetches anything, is too wide for a desk or a phone, or has text that leaves its box.
"""

import base64
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

DESK, PHONE = 1400, 400
SURVEY = Path(__file__).with_name("survey.js").read_text()


class Browser:
    """Speaks the DevTools protocol over descriptors 3 and 4, so no port is opened."""

    def __init__(self, profile):
        options = ["--no-sandbox", "--disable-gpu", "--disable-background-networking", "--remote-debugging-pipe"]
        script = 'exec chromium-headless-shell "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        command = ["sh", "-c", script, "sh", f"--user-data-dir={profile}", *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.numbers, self.unread, self.events, self.session = itertools.count(1), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            if not more:
                sys.exit("Chromium ended")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        number = next(self.numbers)
        request = {"id": number, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != number:
            pass
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url):
        """Gives what it should not have done while it loaded."""
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.heard("Page.loadEventFired"):
            self.receive()
        fetched = [event["request"]["url"] for event in self.heard("Network.requestWillBeSent")]
        faults = [f"fetches {other}" for other in fetched if other != url and not other.startswith("data:")]
        return faults + [event["entry"]["text"] for event in self.heard("Log.entryAdded")]

    def survey(self, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        return self.call("Runtime.evaluate", expression=SURVEY, returnByValue=True)["result"]["value"]

    def screenshot(self, height):
        clip = {"x": 0, "y": 0, "width": DESK, "height": min(height, 4000), "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])

    def close(self):
        self.process.stdin.close()
        self.process.wait()


def main():
    failed = False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        for page in map(Path, sys.argv[1:]):
            faults = browser.open(page.resolve(strict=True).as_uri()) + browser.survey(PHONE)["faults"]
            seen = browser.survey(DESK)
            page.with_suffix(".png").write_bytes(browser.screenshot(seen["height"]))
            faults += seen["faults"]
            print(f"page {page}", *seen["lines"], *(f"fault {fault}" for fault in faults), sep="\n")
            failed |= bool(faults)
        browser.close()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
