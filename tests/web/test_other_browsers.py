"""The gallery and the viewer in Firefox and WebKit, with real keys, clicks and touch."""

import io
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

import imgpca
from tests.samples import PHOTO, psnr
from tests.web.viewer.albums import make_folder

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]
RIGHT, ESCAPE = "\ue014", "\ue00c"


class Visitor:
    """What both drivers offer under the same names."""

    def __init__(self, driver, go, back):
        self.driver = driver
        self.go = lambda path: go(Path(path).resolve().as_uri())
        self.back = back

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (
            condition()
            if callable(condition)
            else self.driver.execute_script(f"return {condition}")
        ):
            assert time.monotonic() < deadline, condition
            time.sleep(0.03)

    def sees_k(self, k):
        self.until("document.querySelector('#live[aria-busy=false]') !== null")
        assert self.find("#k-number").get_property("value") == str(k)
        exact = psnr(PHOTO, imgpca.decompose(PHOTO).reconstruct(k))
        assert float(self.find("#psnr").text.split()[0]) == pytest.approx(exact, abs=0.01)

    def sees_picture(self, name):
        self.until(f"document.title === '{name}'")
        self.until("document.querySelector('dialog[aria-busy=false] #whole') !== null")

    def downloads(self, selector, name):
        self.find(selector).click()
        path = Path("downloads", name)
        self.until(
            lambda: path.exists() and path.stat().st_size and not list(path.parent.glob("*.part"))
        )
        return path


def use_the_gallery(visitor):
    visitor.go("site/index.html")
    visitor.find(".cards a").click()
    visitor.sees_k(3)
    visitor.find("#k").send_keys(RIGHT)
    visitor.sees_k(4)
    visitor.find("a[href='k3-error.html']").click()
    visitor.until("document.title.includes('error')")
    visitor.back()
    visitor.sees_k(4)
    visitor.driver.refresh()
    visitor.sees_k(4)


def use_the_viewer(visitor):
    visitor.go("album.html")
    visitor.until("document.querySelectorAll('.frame img').length >= 3")
    visitor.find("[title='1.pca']").click()
    visitor.sees_picture("1.pca")
    visitor.find("#stage").send_keys(RIGHT)
    visitor.sees_picture("2.jpg")
    visitor.find("#next").click()
    visitor.sees_picture("10-profile.pca")
    visitor.back()
    visitor.until("!document.querySelector('dialog').open")
    visitor.find("[title='2.jpg']").click()
    visitor.driver.refresh()
    visitor.sees_picture("2.jpg")
    visitor.find("#actual").click()
    assert visitor.find("#sheet").rect["width"] == 128
    visitor.find("#fit").click()


@pytest.fixture
def pages(photo):
    imgpca.gallery(photo, "site", ks=(3, 10))
    make_folder()
    imgpca.album("in", "album.html", recursive=True)


def test_firefox(pages):
    marionette = pytest.importorskip("marionette_driver.marionette")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not installed")
    os.mkdir("downloads")
    saving = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(Path("downloads").resolve()),
        "browser.download.alwaysOpenPanel": False,
    }
    firefox = marionette.Marionette(bin=program, headless=True, gecko_log="log", prefs=saving)

    def swipe(selector, share):
        target = visitor.find(selector)
        finger = firefox.actions.sequence("pointer", "finger", {"pointerType": "touch"})
        finger.pointer_move(0, 0, origin=target).pointer_down()
        finger.pointer_move(int(target.rect["width"] * share), 0, 50, target).pointer_up().perform()

    try:
        firefox.start_session()
        visitor = Visitor(firefox, firefox.navigate, firefox.go_back)
        use_the_gallery(visitor)
        swipe(".stage", 1 / 4)
        assert float(visitor.find("#divider").get_property("value")) == pytest.approx(75, abs=2)
        grid = visitor.downloads("a[href='grid.png']", "grid.png")
        assert grid.read_bytes() == Path("site/pages/1-photo/grid.png").read_bytes()
        visitor.go("site/index.html")
        table = visitor.downloads("a[href='metrics.json']", "metrics.json")
        assert table.read_bytes() == Path("site/metrics.json").read_bytes()
        visitor.find(".action").click()
        visitor.find("#file").send_keys(str(Path("photo.png").resolve()))
        visitor.sees_k(10)

        use_the_viewer(visitor)
        swipe("#stage", -1 / 4)
        visitor.sees_picture("10-profile.pca")
        shot = Image.open(io.BytesIO(firefox.screenshot(visitor.find("#whole"), format="binary")))
        red, _, blue = shot.getpixel((9, 9))[:3]
        assert (red < 9, blue > 190) == (True, True)
        kept = visitor.downloads("#png", "10-profile.png")
        assert Image.open(kept).info["icc_profile"] == Image.open("red.png").info["icc_profile"]
    finally:
        firefox.cleanup()


@contextmanager
def screen():
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def test_webkit(pages):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("WebKitWebDriver") and shutil.which("Xvfb")):
        pytest.skip("WebKit's driver is not installed")
    with screen() as display:
        service = webdriver.WebKitGTKService(
            shutil.which("WebKitWebDriver"), env=os.environ | {"DISPLAY": display}
        )
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as webkit:
            visitor = Visitor(webkit, webkit.get, webkit.back)
            use_the_gallery(visitor)
            use_the_viewer(visitor)
