"""The page in Chromium, with the mouse and the keyboard."""

import numpy as np
import pytest
from serving import eventually, noise, rows_of

webdriver = pytest.importorskip("selenium.webdriver", reason="there is no python3-selenium")
Keys = webdriver.Keys

STACK = noise(5, 30, 40)
STACK[:, 0, 0], STACK[:, 0, 1], STACK[:, 0, 2] = 0, 50, 5000
MARKUP = '<img src=x onerror="document.title=1">'


class Tab:
    def __init__(self, browser, server):
        self.browser, self.server = browser, server
        browser.set_window_size(1000, 800)
        browser.get(server.address)
        self.await_text("#frame", "frame 0")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
        return self.browser.execute_script(script, selector)

    def await_text(self, selector, text):
        eventually(lambda: any(text in each for each in self.texts(selector)))

    def await_sums(self, *sums):
        eventually(lambda: self.texts("#records tr:nth-child(2) > *") == ["sum", *map(str, sums)])

    def await_region(self, **keys):
        eventually(lambda: any(keys.items() <= r.items() for r in self.server.look()["regions"]))

    def actions(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def point(self, actions, x, y):
        """At a place in cells from the frame's corner, while all of the frame is in view."""
        stage, (height, width) = self.find("#stage"), STACK.shape[1:]
        scale = min(stage.size["width"] / width, stage.size["height"] / height)
        offset = round((x - width / 2) * scale), round((y - height / 2) * scale)
        return actions.move_to_element_with_offset(stage, *offset)

    def drag(self, start, end):
        self.point(self.point(self.actions(), *start).click_and_hold(), *end).release().perform()

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)

    def colour(self, x, y):
        """Of a cell on the screen."""
        script = """
            const [x, y, width, height] = arguments, canvas = document.getElementById("cells");
            const scale = Math.min(canvas.width / width, canvas.height / height);
            const at = [canvas.width / 2 + (x - width / 2) * scale,
                        canvas.height / 2 + (y - height / 2) * scale];
            return [...canvas.getContext("2d").getImageData(...at, 1, 1).data.slice(0, 3)];"""
        return self.browser.execute_script(script, x + 0.5, y + 0.5, *STACK.shape[:0:-1])


@pytest.fixture
def tab(browser, live, save):
    yield Tab(browser, live(save(STACK, f"{MARKUP}.npy"), "--paused", "--valid-min", 1))
    browser.get("about:blank")
    # A refusal, or a server that has gone, is logged as the network's.
    assert [
        each
        for each in browser.get_log("browser")
        if each["source"] not in ("network", "rendering")
    ] == []


def test_regions_are_drawn_dragged_resized_renamed_and_deleted(tab):
    frame = STACK[0]
    tab.await_sums(frame.sum())
    tab.drag((15, 12), (5, 4))
    tab.await_sums(frame[4:12, 5:15].sum())
    tab.drag((8, 8), (11, 10))
    tab.await_sums(frame[6:14, 8:18].sum())
    tab.drag((18, 14), (22, 15))
    tab.await_sums(frame[6:15, 8:22].sum())
    tab.drag((12, 10), (1, 10))  # as far as the frame's edge
    tab.await_region(x=0, y=6, width=14, height=9)
    tab.press(Keys.ARROW_RIGHT, Keys.SHIFT, Keys.ARROW_UP, Keys.NULL, Keys.CONTROL, Keys.ARROW_DOWN)
    tab.await_region(x=1, y=16, width=14, height=8)
    tab.press(Keys.ENTER)
    tab.press(MARKUP, Keys.ENTER)
    for selector in ("#shapes text", "#records th", "#source", "#command", "title"):
        tab.await_text(selector, "<img src=x onerror=")
    assert tab.texts("img") == []

    tab.find("[value=circle] + span").click()
    tab.drag((30.5, 10.5), (34.5, 10.5))
    y, x = np.ogrid[:30, :40]
    tab.await_sums(frame[16:24, 1:15].sum(), frame[np.hypot(x - 30, y - 10) < 4].sum())
    tab.find("#list [name=radius]").send_keys(Keys.CONTROL, "a", Keys.NULL, "-1", Keys.ENTER)
    tab.await_text("#refusal", "radius must be a number from 0.5")
    tab.press(Keys.ESCAPE)
    tab.press(Keys.DELETE)
    tab.await_sums(frame[16:24, 1:15].sum())

    # A region within a later one can still be taken.
    tab.server.send("add", x=0, y=0, width=40, height=30)
    tab.await_sums(frame[16:24, 1:15].sum(), frame.sum())
    tab.drag((8, 20), (10, 20))
    tab.await_region(x=3, y=16, width=14)
    tab.find("#list button").click()
    tab.await_sums(frame.sum())


def test_colours_pointer_and_zoom(tab):
    assert [tab.colour(x, 0) for x in range(3)] == [[154, 167, 176], [0, 0, 4], [252, 255, 164]]
    for (x, y), value in [((7, 21), STACK[0, 21, 7]), ((0, 0), "invalid")]:
        tab.point(tab.actions(), x + 0.5, y + 0.5).perform()
        tab.await_text("#pointer", f"x {x}, y {y}: {value}")
    tab.find("#map").send_keys("grey")
    tab.find("#high").send_keys(Keys.CONTROL, "a", Keys.NULL, "24800", Keys.ENTER)
    eventually(lambda: tab.colour(2, 0) == [51, 51, 51])

    tab.find("#zoom-in").click()
    tab.point(tab.actions(), 20 + 1.5 * 4.5, 15 + 1.5 * 2.5).perform()
    tab.await_text("#pointer", f"x 24, y 17: {STACK[0, 17, 24]}")


def test_two_tabs_play_a_file_and_download_its_table(tab, tmp_path):
    browser, first = tab.browser, tab.browser.current_window_handle
    browser.switch_to.new_window("tab")
    other = Tab(browser, tab.server)
    other.find("#add").click()
    other.await_text("#shapes text", "roi1")
    other.press(".")
    other.await_text("#frame", "frame 1")
    browser.close()
    browser.switch_to.window(first)

    tab.await_sums(STACK[1, 11:19, 16:24].sum())
    tab.find("#play").click()
    tab.await_text("#state", "ended")
    tab.find("#back").click()
    tab.await_text("#frame", "frame 3")
    has_trace = """const canvas = document.querySelector("#plots canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.some((red, i) => i % 4 == 0 && red < 90 && data[i + 2] > 250);"""
    assert browser.execute_script(has_trace)
    saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    tab.find("#download").click()
    eventually((tmp_path / "table.csv").exists)
    sums = [int(row["sum"]) for row in rows_of((tmp_path / "table.csv").read_text())]
    assert sums == [STACK[0].sum(), *STACK[[1, 2, 3, 4, 3], 11:19, 16:24].sum((1, 2))]

    browser.set_window_size(500, 800)
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    assert tab.server.interrupt()[0] == 0
    tab.await_text("#message", "does not answer")
