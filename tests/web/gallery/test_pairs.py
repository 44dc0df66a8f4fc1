"""PCA in two dimensions, on try.html."""

import base64

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import GREY
from tests.web.fingers import slide
from tests.web.gallery.test_browser import wait

pytestmark = pytest.mark.browser
PICTURE = np.ascontiguousarray(GREY[:, :101])
PAIRS = PICTURE[:, :100].reshape(-1, 2).astype(float)


@pytest.fixture
def lesson(page):
    page.goto(imgpca.gallery(GREY[:9, :9], "site", ks=1).resolve().with_name("try.html").as_uri())
    return page


def choose_the_picture(page):
    Image.fromarray(PICTURE).save("mine.png")
    page.set_input_files("#file", "mine.png")
    wait(page)


def readings(page):
    page.wait_for_selector("#pairs[aria-busy=false]")
    return [float(page.inner_text(each).replace(",", "")) for each in ("#along", "#across")]


def test_it_works_before_anything_is_dropped(lesson):
    along, across = readings(lesson)
    assert min(along, across) > 100
    wait(lesson)
    assert lesson.inner_text("#status").startswith("astronaut.jpg: 384×384")
    assert (
        lesson.locator("#pairs").bounding_box()["y"] < lesson.locator("#live").bounding_box()["y"]
    )


def test_any_line_gives_its_projection_and_the_button_gives_the_best(lesson):
    choose_the_picture(lesson)
    centred = PAIRS - PAIRS.mean(axis=0)
    for degrees in (0, 70, 135):
        lesson.fill("#angle", str(degrees))
        line = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        rebuilt = np.outer(centred @ line, line) + PAIRS.mean(axis=0)
        wanted = [np.var(centred @ line), ((rebuilt - PAIRS) ** 2).sum(axis=1).mean()]
        assert readings(lesson) == pytest.approx(wanted, abs=0.051)
        address = lesson.locator("#halved").evaluate("canvas => canvas.toDataURL()")
        shown = imgpca.read(base64.b64decode(address.partition(",")[2]))[:, :, 0]
        assert np.abs(shown - rebuilt.reshape(-1, 100).clip(0, 255)).max() < 0.51
    lesson.click("#solve")
    covariance = np.cov(PAIRS, rowvar=False, bias=True)
    values, vectors = np.linalg.eigh(covariance)
    assert readings(lesson) == pytest.approx(values[::-1], abs=0.051)
    assert lesson.locator(".matrix span").all_inner_texts() == [
        f"{v:,.1f}" for v in covariance.flat
    ]
    assert lesson.inner_text("#eigenvector") == "({:.3f}, {:.3f})".format(*np.abs(vectors[:, 1]))


def test_a_finger_or_a_key_turns_the_line_on_a_phone(lesson):
    lesson.set_viewport_size({"width": 360, "height": 740})
    choose_the_picture(lesson)
    lesson.locator("#cloud").scroll_into_view_if_needed()
    box, scrolled = lesson.locator("#cloud").bounding_box(), lesson.evaluate("scrollY")
    x, y = (
        box["x"] + box["width"] * PAIRS.mean() / 256,
        box["y"] + box["height"] * (1 - PAIRS.mean() / 256),
    )
    slide(lesson, [(x + 40, y), (x + 40, y - 20), (x + 40, y - 40)])
    readings(lesson)
    turned = float(lesson.input_value("#angle"))
    assert (turned, lesson.evaluate("scrollY")) == (pytest.approx(45, abs=3), scrolled)
    lesson.press("#angle", "ArrowRight")
    assert float(lesson.input_value("#angle")) == round(turned) + 1
    assert lesson.locator("#split").bounding_box()["y"] - box["y"] < 400
    assert lesson.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_conclusion_and_a_visitors_picture_come_into_view(lesson):
    def is_in_view(selector):
        box = lesson.locator(selector).bounding_box()
        return -1 <= box["y"] < 400 and box["y"] + min(box["height"], 200) <= 601

    lesson.set_viewport_size({"width": 1280, "height": 600})
    lesson.click("#solve")
    box = lesson.locator("#answer").bounding_box()
    assert box["y"] + box["height"] <= 601
    Image.fromarray(GREY).save("mine.png")
    lesson.set_input_files("#file", "mine.png")
    lesson.wait_for_selector("#status:has-text('mine.png')")
    assert is_in_view("#live")
