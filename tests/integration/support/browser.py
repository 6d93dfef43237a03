"""Headless Chromium, for the tests of report.html."""

import json
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


class Browser:
    """Opens pages from files, for as long as the `with` block lasts."""

    def __enter__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        # Its sandbox does not start for root, and it is to look up no name of its own accord.
        offline = ("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server")
        for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", *offline):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(
            service=Service(shutil.which("chromedriver")), options=options
        )
        return self

    def __exit__(self, *exception):
        self.driver.quit()

    def open(self, path, fragment="", width=1280, scheme="light"):
        self.driver.get("about:blank")
        self.resize(width, 900)
        self.emulate(scheme)
        self.requests()
        self.driver.get(Path(path).resolve().as_uri() + fragment)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def emulate(self, scheme, media=""):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"media": media, "features": features}
        )

    def requests(self):
        """The addresses that were asked for since the last call."""
        log = self.driver.get_log("performance")
        events = (json.loads(entry["message"])["message"] for entry in log)
        asked = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in asked]

    def console(self):
        """What was logged since the last call: errors, and whatever the page's policy refused."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def press(self, within, label):
        """Presses the button with that text."""
        button = self.find(within).find_element(By.XPATH, f".//button[.='{label}']")
        self.run("arguments[0].scrollIntoView({block: 'center'})", button)
        button.click()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        """As it is shown, with single spaces between words."""
        return " ".join(self.run("return arguments[0].innerText", self.find(selector)).split())
