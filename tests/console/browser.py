"""Headless Chromium and Firefox, as someone who uses the console."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

from harness import ROOT

# Chromium resolves this name to loopback, as a stranger's DNS might, and no other name at all.
REBOUND = "rebound.test"
DESKTOP, PHONE = 1280, 375

# Any other test runs in Chromium alone.
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


def program(name: str) -> str:
    """A program that scripts/test-clients installs. Skips the test where it is absent."""
    found = shutil.which(name, path=ROOT / "build/envs/console/bin") or shutil.which(name)
    if not found:
        pytest.skip(f"{name} is absent")
    return found


class Browser(ABC):
    driver: WebDriver
    downloads: Path

    @abstractmethod
    def resize(self, width: int, height: int = 800) -> None: ...

    @abstractmethod
    def drop(self, file: Path) -> None:
        """Lets go of a file over the page."""

    @abstractmethod
    def complaints(self) -> list[str]:
        """Scripts' errors since the last time, and in Chromium the policy's refusals."""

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

    def retype(self, field: WebElement, *keys: str) -> None:
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(Keys.DELETE, *keys)

    def tab_to(self, text: str) -> None:
        """Moves the focus by keyboard, to the control with this text or id."""
        for _ in range(40):
            webdriver.ActionChains(self.driver).send_keys(Keys.TAB).perform()
            if text in self.script(
                "const {id, textContent} = document.activeElement;return [id, textContent]"
            ):
                return
        pytest.fail(f"the keyboard does not reach {text}")

    def shows(self, selector: str, text: str = "") -> None:
        """Waits for an element that holds the text."""
        self.until(lambda: any(text in one for one in self.texts(selector)))
        self.settle()

    def downloaded(self, name: str) -> str:
        """Waits for a download, and takes it out of the folder."""
        file = self.downloads / name
        self.until(lambda: list(self.downloads.iterdir()) == [file] and file.stat().st_size > 0)
        text = file.read_text()
        file.unlink()
        return text

    def overflows(self) -> bool:
        return self.script(
            "return [...document.querySelectorAll('html, section')]"
            ".some((box) => box.scrollWidth > box.clientWidth)"
        )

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


class Chromium(Browser):
    def __init__(self, folder: Path) -> None:
        self.downloads = folder
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        options.accept_insecure_certs = True  # the tests make their own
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
        self.driver = webdriver.Chrome(
            service=ChromeService(program("chromedriver")), options=options
        )
        saving = {"behavior": "allow", "downloadPath": str(folder)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", saving)

    def resize(self, width: int, height: int = 800) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def drop(self, file: Path) -> None:
        data = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            event = {"type": step, "x": 200, "y": 300, "data": data}
            self.driver.execute_cdp_cmd("Input.dispatchDragEvent", event)
        self.settle()

    def complaints(self) -> list[str]:
        log = self.driver.get_log("browser")
        return [entry["message"] for entry in log if entry["source"] != "network"]


class Firefox(Browser):
    def __init__(self, folder: Path) -> None:
        self.downloads, self._log, self._logged = folder / "downloads", folder / "log", 0
        self.downloads.mkdir()
        # Its own toolbar would keep the window wider than a phone.
        (folder / "profile/chrome").mkdir(parents=True)
        (folder / "profile/chrome/userChrome.css").write_text(
            ":root { min-width: 0 !important; } #navigator-toolbox { display: none !important; }"
        )
        options = webdriver.FirefoxOptions()
        options.binary_location = program("firefox-esr")
        options.accept_insecure_certs = True
        for flag in ("--headless", "--profile", str(folder / "profile")):
            options.add_argument(flag)
        for name, value in {
            "toolkit.legacyUserProfileCustomizations.stylesheets": True,
            "network.dns.disabled": True,
            "network.proxy.type": 0,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False,
        }.items():
            options.set_preference(name, value)
        service = FirefoxService(program("geckodriver"), log_path=str(self._log))
        self.driver = webdriver.Firefox(service=service, options=options)

    def resize(self, width: int, height: int = 800) -> None:
        self.driver.set_window_size(width, height)
        self.until(lambda: self.script("return innerWidth") == width)

    def drop(self, file: Path) -> None:
        # Its driver cannot drag from outside the window, so the page gets only the events.
        self.script(
            """const dataTransfer = new DataTransfer();
               dataTransfer.items.add(new File([new Uint8Array(arguments[0])], arguments[1]));
               for (const type of ["dragover", "drop"]) {
                 document.body.dispatchEvent(
                     new DragEvent(type, {dataTransfer, bubbles: true, cancelable: true}));
               }""",
            list(file.read_bytes()),
            file.name,
        )
        self.settle()

    def complaints(self) -> list[str]:
        lines = self._log.read_text().splitlines()
        new, self._logged = lines[self._logged :], len(lines)
        pages = ("JavaScript error: http", "JavaScript error: file")
        return [line for line in new if line.startswith(pages)]
