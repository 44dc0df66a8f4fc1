"""The gallery and the viewer in Firefox and WebKit, with real keys, clicks and touch."""

import io
import os
import shutil
import subprocess
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

import imgpca
from tests.samples import PHOTO, psnr
from tests.web.viewer.albums import make_folder, server_of, serving_files

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]
RIGHT, ESCAPE = "\ue014", "\ue00c"
# Firefox's driver cannot drag from a file manager, so the folder's entry is made in the page.
DROP_FOLDER = """const file = new File([Uint8Array.from(arguments[0])], "a.pca");
    const some = [[{ isFile: true, fullPath: "/in/a.pca", file: (give) => give(file) }], []];
    const createReader = () => ({ readEntries: (give) => give(some.shift()) });
    const entry = { isDirectory: true, fullPath: "/in", createReader };
    const items = [{ kind: "file", webkitGetAsEntry: () => entry, getAsFile: () => null }];
    window.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: { items } }));"""


class Visitor:
    """What both drivers offer under the same names."""

    def __init__(self, driver, go, back):
        self.driver = driver
        self.go = lambda path: go(Path(path).resolve().as_uri())
        self.visit = go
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


def compare(visitor, address):
    visitor.visit(f"{address}#picture=photo.png.pca")
    visitor.sees_picture("photo.png.pca")
    visitor.until("document.getElementById('change').textContent.includes('PSNR')")
    assert visitor.find("#original").rect == visitor.find("#whole").rect
    visitor.find("#stage").send_keys("o")
    visitor.until("document.getElementById('compressed-tag').hidden")


def show_on_a_page(visitor, serving):
    imgpca.album("photo.png.pca", "mine")
    Path("mine/page.html").write_text(
        '<script type="module" src="imgpca.js"></script>'
        '<picture><source srcset="pictures/photo.png.pca"><img></picture>'
    )
    visitor.visit(f"{serving_files(serving)}/mine/page.html")
    visitor.until("document.images[0].naturalWidth === 128")


@pytest.fixture
def pages(photo):
    imgpca.gallery(photo, "site", ks=(3, 10))
    make_folder()
    imgpca.album("in", "album.html", recursive=True, keep_metadata=True)


def test_firefox(pages, photo, serving):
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
        assert Image.open(visitor.downloads("#grid", "photo-grid.png")).width == 1300
        visitor.go("site/index.html")
        table = visitor.downloads("a[href='metrics.json']", "metrics.json")
        assert table.read_bytes() == Path("site/metrics.json").read_bytes()
        visitor.find(".action").click()
        visitor.find("#file").send_keys(str(Path("photo.png").resolve()))
        visitor.until("document.getElementById('status').textContent.startsWith('photo.png')")
        visitor.sees_k(10)
        visitor.find("#solve").click()
        visitor.until("document.getElementById('degrees').textContent === '45°'")

        use_the_viewer(visitor)
        swipe("#stage", -1 / 4)
        visitor.sees_picture("10-profile.pca")
        shot = Image.open(io.BytesIO(firefox.screenshot(visitor.find("#whole"), format="binary")))
        red, _, blue = shot.getpixel((9, 9))[:3]
        assert (red < 9, blue > 190) == (True, True)
        profile = Image.open("red.png").info["icc_profile"]
        for button, name in (("#png", "10-profile.png"), ("#jpeg", "10-profile.jpg")):
            kept = Image.open(visitor.downloads(button, name))
            assert (kept.info["icc_profile"], kept.getpixel((9, 9))[0]) == (profile, 200)
        visitor.find("#close").click()
        with zipfile.ZipFile(visitor.downloads("#save-all", "in.zip")) as pictures:
            assert pictures.read("2.jpg") == Path("in/2.jpg").read_bytes()
            assert Image.open(pictures.open("1.png")).getexif()[271] == "Acme"

        visitor.go(imgpca.album([], "viewer.html"))
        firefox.execute_script(DROP_FOLDER, [list(Path("in/1.pca").read_bytes())], sandbox=None)
        visitor.sees_picture("in/a.pca")

        imgpca.compress(photo, "photo.png.pca", k=3)
        compare(visitor, serving(server_of("photo.png.pca", originals=photo)).address)
        show_on_a_page(visitor, serving)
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


def test_webkit(pages, photo, serving):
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
            imgpca.compress(photo, "photo.png.pca", k=3)
            compare(visitor, serving(server_of("photo.png.pca", originals=photo)).address)
            show_on_a_page(visitor, serving)
