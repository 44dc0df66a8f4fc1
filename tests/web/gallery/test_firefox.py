"""The gallery in headless Firefox, with real keys, clicks and touch."""

import shutil
from pathlib import Path

import pytest

import imgpca
from tests.samples import PHOTO, psnr

driver = pytest.importorskip("marionette_driver")

pytestmark = pytest.mark.browser


@pytest.fixture
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not installed")
    browser = driver.marionette.Marionette(bin=program, headless=True, gecko_log="firefox.log")
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


def test_a_page_and_your_own_picture(firefox, photo):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def check(k):
        driver.Wait(firefox, 30).until(
            lambda _: find("#live").get_attribute("aria-busy") == "false"
        )
        assert find("#k-number").get_property("value") == str(k)
        exact = psnr(PHOTO, imgpca.decompose(PHOTO).reconstruct(k))
        assert float(find("#psnr").text.split()[0]) == pytest.approx(exact, abs=0.01)

    index = imgpca.gallery(photo, "site", ks=(3, 10)).resolve().as_uri()
    firefox.navigate(index)
    find(".cards a").click()
    check(10)
    find("#k").send_keys(driver.keys.Keys.ARROW_RIGHT)
    check(11)
    stage, finger = (
        find(".stage"),
        firefox.actions.sequence("pointer", "finger", {"pointerType": "touch"}),
    )
    finger.pointer_move(0, 0, origin=stage).pointer_down()
    finger.pointer_move(int(stage.rect["width"] / 4), 0, 50, stage).pointer_up().perform()
    assert float(find("#divider").get_property("value")) == pytest.approx(75, abs=2)
    firefox.navigate(index)
    firefox.go_back()
    check(int(find("#k-number").get_property("value")))

    firefox.navigate(index)
    find(".action").click()
    find("#file").send_keys(str(Path(photo).resolve()))
    check(10)
