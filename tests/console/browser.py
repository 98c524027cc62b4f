"""Headless Chromium, as someone who uses the console."""

import os
import shutil
from collections.abc import Callable
from typing import Any

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

# The browser resolves this name to loopback, as a stranger's DNS might, and no other name at all.
REBOUND = "rebound.test"
DESKTOP, PHONE = 1280, 375


class Browser:
    def __init__(self) -> None:
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            pytest.skip("chromium or chromedriver is absent")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in (
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-proxy-server",
            f"--host-resolver-rules=MAP {REBOUND} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ):
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # it does not start otherwise
        self.driver = webdriver.Chrome(service=Service(driver), options=options)

    def resize(self, width: int, height: int = 800) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, address: str) -> None:
        self.driver.get("about:blank")
        self.driver.get(address)
        self.settle()

    def reload(self) -> None:
        self.driver.refresh()
        self.settle()

    def until(self, condition: Callable[[], object]) -> None:
        WebDriverWait(self.driver, 60, poll_frequency=0.02).until(lambda _: condition())

    def settle(self) -> None:
        """Waits until the last action's screen is drawn."""
        self.driver.execute_async_script("setTimeout(arguments[0])")
        self.until(lambda: not self.all("[aria-busy=true]"))

    def press(self, *keys: str) -> None:
        self.driver.switch_to.active_element.send_keys(*keys)
        self.settle()

    def click(self, text: str) -> None:
        self.driver.find_element(By.XPATH, f"//*[self::a or self::button][.='{text}']").click()
        self.settle()

    def all(self, selector: str) -> list[WebElement]:
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector: str) -> WebElement:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def script(self, body: str, *arguments: object) -> Any:
        return self.driver.execute_script(body, *arguments)

    def texts(self, selector: str) -> list[str]:
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)",
            selector,
        )

    def rows(self) -> list[list[str]]:
        """The cells of every table."""
        return self.script(
            "return [...document.querySelectorAll('tbody tr')]"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))"
        )

    def chart(self, heading: str) -> dict[str, Any]:
        """What the chart under a heading plots: its `labels`, and its series by their labels."""
        return self.script(
            """const {data} = Object.values(Chart.instances).find(
                 ({canvas}) => canvas.ariaLabel === `Chart: ${arguments[0]}`);
               const series = data.datasets.map((set) => [set.label ?? "", set.data]).reverse();
               return {labels: data.labels, ...Object.fromEntries(series)};""",
            heading,
        )

    def canvas(self, heading: str) -> WebElement:
        return next(one for one in self.all("canvas") if one.accessible_name == f"Chart: {heading}")

    def readout(self) -> list[str]:
        """The lines of the values that a chart is showing."""
        return self.texts(".readout:not([hidden]) div")

    def complaints(self) -> list[str]:
        """Scripts' errors and the policy's refusals since the last time."""
        log = self.driver.get_log("browser")
        return [entry["message"] for entry in log if entry["source"] != "network"]
