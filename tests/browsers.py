"""Chromium, Firefox and WebKit behind one small interface, through Selenium."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

WINDOW = (1200, 1000)
PATIENCE = 30  # seconds
CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
NOTE_FAULTS = """
    window.faults = [];
    addEventListener("error", (event) => faults.push(event.message));
    addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));
"""
PINCH = """
    const [element, [x, y], factor] = arguments;
    const { left, top } = element.getBoundingClientRect();
    for (const [type, reach] of [["down", 10], ["move", 10 * factor], ["up", 10 * factor]]) {
      for (const side of [-1, 1]) {
        const finger = { pointerId: 10 + side, pointerType: "touch", clientY: top + y };
        finger.clientX = left + x + side * reach;
        element.dispatchEvent(new PointerEvent(`pointer${type}`, finger));
      }
    }
"""
AFTER_DRAWING = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"


def program(name):
    """Its path, without which Selenium would try to download it."""
    return shutil.which(name) or pytest.skip(f"there is no {name} on PATH")


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.arguments.extend(CHROMIUM_FLAGS)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Its sandbox refuses root.
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


@contextmanager
def webkit():
    """It has no headless mode, so it gets a virtual screen."""
    driver_program = program("WebKitWebDriver")
    screen = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "{}x{}x24".format(*WINDOW)]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as server, ExitStack() as end:
        end.callback(server.terminate)
        display = {"DISPLAY": f":{server.stdout.readline().strip()}", "GDK_BACKEND": "x11"}
        service = webdriver.WebKitGTKService(driver_program, env=os.environ | display)
        yield end.enter_context(webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service))


BROWSERS = {"chromium": chromium, "firefox": firefox, "webkit": webkit}


class Page:
    """What a user sees and does. Elements are named by CSS selectors, and points are (x, y)."""

    def __init__(self, driver):
        self.driver = driver
        self._faults = []

    def open(self, path, width=None):
        """A `width` is given by a frame, since windows cannot be as narrow as a phone."""
        self._faults = self.faults()
        path = Path(path).resolve()
        if width is None:
            self.driver.get(path.as_uri())
        else:
            frame = f'<iframe src="{path.as_uri()}" width="{width}" height="700" frameborder="0">'
            (holder := path.with_name("frame.htm")).write_text(f"{frame}</iframe>")
            self.driver.get(holder.as_uri())
            self.driver.switch_to.frame(0)
        return self._loaded()

    def follow(self, text):
        """Click the link that has this text."""
        self._faults = self.faults()
        link, before = self.find("a", text), self.driver.current_url
        link.click()
        self.wait_until(lambda: self.driver.current_url != before)
        return self._loaded()

    def _loaded(self):
        """A page with a script is `aria-busy` until that has run."""
        is_ready = "document.readyState === 'complete' && !document.querySelector('[aria-busy]')"
        self.wait_until(lambda: self.evaluate(is_ready))
        self.driver.execute_script(NOTE_FAULTS)
        return self

    def faults(self):
        """The errors since the last call. Only Chromium also tells of those during loading."""
        found = self._faults + self.evaluate("window.faults?.splice(0) ?? []")
        if isinstance(self.driver, webdriver.Chrome):
            found += [entry["message"] for entry in self.driver.get_log("browser")]
        self._faults = []
        return found

    def wait_until(self, condition):
        WebDriverWait(self.driver, PATIENCE, poll_frequency=0.02).until(lambda _: condition())

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector, text=""):
        """The first visible element that has the text. An element stands for itself."""
        if not isinstance(selector, str):
            return selector
        found = self.evaluate(
            "[...document.querySelectorAll(arguments[0])].find("
            "(each) => each.checkVisibility() && each.textContent.includes(arguments[1]))",
            selector,
            text,
        )
        assert found, f"no visible {selector} has the text {text!r}"
        return found

    def count(self, selector):
        return self.evaluate("document.querySelectorAll(arguments[0]).length", selector)

    def texts(self, selector):
        """The text of each visible element, with single spaces."""
        texts = self.evaluate(
            "[...document.querySelectorAll(arguments[0])]"
            ".filter((each) => each.checkVisibility()).map((each) => each.innerText)",
            selector,
        )
        return [" ".join(text.split()) for text in texts]

    def text(self, selector):
        return self.texts(selector)[0]

    def size(self, selector):
        box = self.find(selector).rect
        return box["width"], box["height"]

    def pixels(self, selector):
        """A screenshot of (height, width, 3). WebKit's own of an element can miss it."""
        box = self.evaluate("arguments[0].getBoundingClientRect().toJSON()", self._shown(selector))
        self.driver.execute_async_script(AFTER_DRAWING)
        with Image.open(BytesIO(self.driver.get_screenshot_as_png())) as shot:
            left, top, width, height = (round(box[key]) for key in ("x", "y", "width", "height"))
            return np.asarray(shot.convert("RGB").crop((left, top, left + width, top + height)))

    def _shown(self, selector):
        element = self.find(selector)
        self.evaluate("arguments[0].scrollIntoView({block: 'nearest'})", element)
        return element

    def scrolls_sideways(self):
        return self.evaluate("document.documentElement.scrollWidth > innerWidth")

    def click(self, selector, text=""):
        self.find(selector, text).click()

    def pointing(self, selector, point):
        """Actions that start at a point in an element."""
        element = self._shown(selector)
        offset = np.subtract(point, np.divide(self.size(element), 2)).round()
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(element, *offset)

    def click_at(self, selector, point):
        self.pointing(selector, point).click().perform()

    def hover(self, selector, point):
        self.pointing(selector, point).perform()

    def pinch(self, selector, point, factor):
        """Spread two fingers about a point, as events, since WebKit's driver has no touch."""
        self.driver.execute_script(PINCH, self.find(selector), list(map(float, point)), factor)

    def press(self, *keys):
        """Keys by their names in `Keys`, such as `ESCAPE`."""
        ActionChains(self.driver).send_keys(*(getattr(Keys, key) for key in keys)).perform()

    def enter(self, selector, text):
        """Replace the text of a field, and press Enter."""
        field = self.find(selector)
        field.clear()
        field.send_keys(text, Keys.ENTER)

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def slide(self, selector, value):
        self.driver.execute_script(
            "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))",
            self.find(selector),
            value,
        )
