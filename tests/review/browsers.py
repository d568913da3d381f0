"""A tab of the review page, in Chromium or in Firefox.

Playwright drives Chromium. It needs a build of Firefox that is its own, so Selenium drives the stock one.
A test waits for what the page says of itself, and never for a length of time.
"""

import os
import shutil
import time
from abc import ABC, abstractmethod
from base64 import b64decode
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

HUNG_S = 60
"""Only a test that is going to fail waits this long."""
WIDE = 1300, 800
_NOTE_FAULTS = """window.faults = [];
    addEventListener("error", (event) => faults.push(event.message));
    addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));"""
_NOTICES = "document.querySelector('main').innerText"


class Tab(ABC):
    """Places are in the screen's pixels. Keys are named as by Playwright, such as "Shift+ArrowUp"."""

    @abstractmethod
    def run(self, expression):
        """The value of some JavaScript, or of the promise that it gives."""

    def wait(self, condition):
        deadline = time.monotonic() + HUNG_S
        while not (value := self.run(condition)):
            assert time.monotonic() < deadline, f"never {condition}; the page says {self.run(_NOTICES)!r}"
            time.sleep(0.025)
        return value

    def text(self, selector):
        return self.run(f"document.querySelector({selector!r}).textContent")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((each) => each.textContent)")

    def shows(self, selector, text):
        self.wait(f"document.querySelector({selector!r})?.textContent === {str(text)!r}")

    def says(self, selector, text):
        """Waits until the element is on show and holds the text."""
        element = f"document.querySelector({selector!r})"
        self.wait(f"{element}?.checkVisibility() && {element}.textContent.includes({text!r})")

    def is_visible(self, selector):
        return self.run(f"document.querySelector({selector!r}).checkVisibility()")

    def box(self, selector="#view"):
        """Its left, top, width and height."""
        box = self.run(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        return np.array([box[name] for name in ("left", "top", "width", "height")])

    def settle(self):
        """Until every edit has an answer and all is drawn. The frame lets a resize be noticed first."""
        self.run("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        self.wait("view.ariaBusy === 'false' && !/Saving|waiting/.test(saved.textContent)")

    def look(self):
        """For as long as the page wants an image to be on show before it is accepted."""
        self.settle()
        self.wait("accept.ariaDisabled === 'false'")

    def accept(self):
        self.look()
        self.press("Enter")

    def push(self, selector):
        """Clicks a control."""
        self.run(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        left, top, width, height = self.box(selector)
        self.click((left + width / 2, top + height / 2))

    def on_screen(self, place, bounds=(-0.5, -0.5, 229.5, 149.5), pane="#view"):
        """Where a place in the image lies while these bounds fill the pane."""
        box, bounds = self.box(pane), np.array(bounds)
        zoom = 0.97 * (box[2:] / (bounds[2:] - bounds[:2])).min()
        return tuple(box[:2] + box[2:] / 2 + (np.array(place) - (bounds[:2] + bounds[2:]) / 2) * zoom)

    def under_mouse(self):
        """The place in the image that the footer gives."""
        return np.array([float(part.split()[1]) for part in self.text("#place").split(", ")])

    def picture(self, pane="#view"):
        """The canvas as blue, green and red, without the notices that lie over it."""
        self.settle()
        png = b64decode(self.run(f"document.querySelector({pane!r}).toDataURL()").partition(",")[2])
        return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)

    def draw_region(self, corners, **view):
        for corner in corners:
            self.move(self.on_screen(corner, **view))
            self.press("r")

    def give_reason(self, reason):
        self.wait("why.open")
        self.press(*reason, "Enter")

    @property
    def warns_on_leaving(self):
        return not self.run("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page

    def run(self, expression):
        return self.page.evaluate(f"async () => {expression}")

    def reload(self):
        self.page.once("dialog", lambda dialog: dialog.accept())
        self.page.reload()

    def close(self):
        self.page.close()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def move(self, place):
        self.page.mouse.move(*place)

    def click(self, place, button="left"):
        self.page.mouse.click(*place, button=button)

    def drag(self, *places, shift=False):
        self.move(places[0])
        if shift:
            self.page.keyboard.down("Shift")
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*place, steps=2)
        self.page.mouse.up()
        if shift:
            self.page.keyboard.up("Shift")


class FirefoxTab(Tab):
    """It has a window of its own, since a tab in the background draws nothing."""

    def __init__(self, browser):
        self._browser, self._handle = browser, browser.driver.current_window_handle

    @property
    def _driver(self):
        if self._browser.in_front is not self:
            self._browser.driver.switch_to.window(self._handle)
            self._browser.in_front = self
        return self._browser.driver

    def run(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def go(self, address):
        self._driver.get(address)
        self._driver.execute_script(_NOTE_FAULTS)

    def reload(self):
        self._browser.faults += self.run("faults")
        self._driver.refresh()
        self._driver.execute_script(_NOTE_FAULTS)

    def close(self):
        self._browser.faults += self.run("faults")
        self._browser.tabs.remove(self)
        self._driver.close()

    def resize(self, width, height):
        frame = self.run("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self._driver.set_window_size(width + frame[0], height + frame[1])

    def press(self, *keys):
        from selenium.webdriver import Keys

        names = {"Enter": Keys.RETURN, "Space": Keys.SPACE}
        with self._acting() as actions:
            for key in keys:
                parts = [part.removeprefix("Arrow") for part in key.split("+")] if len(key) > 1 else [key]
                codes = [part if len(part) == 1 else names.get(part) or getattr(Keys, part.upper()) for part in parts]
                for code in codes:
                    actions.key_down(code)
                for code in reversed(codes):
                    actions.key_up(code)

    def move(self, place):
        with self._acting() as actions:
            self._move(actions, place)

    def click(self, place, button="left"):
        with self._acting() as actions:
            self._move(actions, place)
            (actions.click if button == "left" else actions.context_click)()

    def drag(self, *places, shift=False):
        from selenium.webdriver import Keys

        with self._acting() as actions:
            self._move(actions, places[0])
            if shift:
                actions.key_down(Keys.SHIFT)
            actions.click_and_hold()
            for place in places[1:]:
                self._move(actions, place)
            actions.release()
            if shift:
                actions.key_up(Keys.SHIFT)

    @contextmanager
    def _acting(self):
        from selenium.webdriver import ActionChains

        yield (actions := ActionChains(self._driver, duration=0))
        actions.perform()

    @staticmethod
    def _move(actions, place):
        actions.w3c_actions.pointer_action.move_to_location(*map(round, place))
        actions.w3c_actions.key_action.pause()


class Chromium:
    def __init__(self, browser):
        self._browser, self._context, self.faults = browser, None, []

    def open(self, address, first=""):
        """`first` is JavaScript to run before the page's own."""
        if self._context is None:
            self._context = self._browser.new_context(viewport=dict(zip(("width", "height"), WIDE, strict=True)))
            self._context.set_default_timeout(1000 * HUNG_S)
            self._context.on("weberror", lambda error: self.faults.append(error.error))
            self._context.on("request", lambda it: it.url.startswith("http://127.0.0.1:") or self.faults.append(it.url))
        page = self._context.new_page()
        page.add_init_script(f"{first};")
        page.goto(address)
        return ChromiumTab(page)

    def close_tabs(self):
        if self._context:
            self._context.close()
        self._context = None


class Firefox:
    def __init__(self, driver):
        self.driver, self._home = driver, driver.current_window_handle
        self.tabs, self.in_front, self.faults = [], None, []

    def open(self, address):
        self.driver.switch_to.window(self._home)
        self.driver.switch_to.new_window("window")
        self.in_front = tab = FirefoxTab(self)
        self.tabs.append(tab)
        tab.resize(*WIDE)
        tab.go(address)
        return tab

    def close_tabs(self):
        for tab in list(self.tabs):
            tab.close()


def _find(variable, *names):
    return os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def firefox():
    path, geckodriver = _find("AOCONES_FIREFOX", "firefox-esr", "firefox"), _find("AOCONES_GECKODRIVER", "geckodriver")
    if not (path and geckodriver):
        pytest.skip("needs Firefox and geckodriver on the PATH, or in AOCONES_FIREFOX and AOCONES_GECKODRIVER")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = path
    options.add_argument("-headless")
    service = webdriver.FirefoxService(geckodriver)
    # geckodriver has no such command, and Selenium leaves its refusal open. The process is ended either way.
    service.send_remote_shutdown_command = lambda: None
    # With both paths given, Selenium fetches nothing and reports to nobody.
    with webdriver.Firefox(options, service) as driver:
        yield Firefox(driver)


in_both_browsers = pytest.mark.parametrize("engine", ["chromium", "firefox"], indirect=True)
