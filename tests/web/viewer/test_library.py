"""imgpca.js on a page of one's own, in headless Chromium."""

import base64
import os
from pathlib import Path

import pytest
from PIL import Image

import imgpca
from tests.codec.damage import GOLDEN
from tests.samples import ASTRONAUT, PHOTO, TEXT
from tests.web.viewer.albums import opened, serving_files

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]


def test_the_library_on_a_page_of_ones_own(page, serving):
    imgpca.compress(TEXT, "text.pca")
    imgpca.compress(PHOTO, "a photo.pca", effort=1)
    imgpca.album(".", "site")
    Path("site/mine.html").write_text(
        '<link rel="icon" href="data:,">'
        '<img src="pictures/text.pca"><script src="imgpca.js"></script>'
    )
    site = serving_files(serving) + "/site"
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    page.goto(f"{site}/mine.html")
    page.wait_for_function("document.images[0].naturalWidth === 320")
    assert "dictionary1.npz" not in asked
    page.evaluate("""document.body.innerHTML = '<img src="pictures/a%20photo.pca">'.repeat(3)""")
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth === 128)")

    compared = 0
    for path in (GOLDEN / "valid").iterdir():
        found = page.evaluate(
            """async (text) => {
            const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt());
            const { data } = await imgpca.decode(bytes);
            return btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(""));
        }""",
            base64.b64encode(path.read_bytes()).decode(),
        )
        facts = imgpca.info(path)
        wanted = imgpca.read(path)
        wanted = wanted[:, :, 0] if wanted.shape[2:] == (1,) else wanted
        is_plain = facts.bands in (1, 3) and facts.shape[:2] == (facts.height, facts.width)
        if facts.dtype == "uint8" and is_plain and "missing" not in str(facts.metadata):
            assert base64.b64decode(found) == Image.fromarray(wanted).convert("RGBA").tobytes(), (
                path
            )
            compared += 1
    assert (compared > 10, asked.count("dictionary1.npz")) == (True, 1)

    page.goto(f"{site}/index.html#picture=a+photo.pca")
    opened(page, "a photo.pca")


@pytest.mark.parametrize("kind", ["text/javascript", "module"])
def test_pictures_sources_and_the_pages_own_handlers(page, serving, kind):
    imgpca.compress(TEXT, "text.pca")
    imgpca.album("text.pca", "site")
    Path("site/pictures/bad.pca").write_text("no picture")
    Path("mine.html").write_text(
        f'''<link rel="icon" href="data:,"><script type="{kind}" src="site/imgpca.js"></script>
        <script>const heard = []</script>
        <picture><source srcset="site/pictures/text.pca?source"><img id="source"></picture>
        <img id="set" srcset="site/pictures/text.pca?set 1x,never.pca 9x">
        <img id="bad" src="site/pictures/bad.pca" title="Mine"
            onerror="heard.push(event.message)">'''
    )
    site = serving_files(serving)
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    page.goto(f"{site}/mine.html")
    page.wait_for_function("source.naturalWidth + set.naturalWidth === 640")
    page.wait_for_function("heard.includes('not a .pca file')")
    assert page.get_attribute("#bad", "title") == "Mine"
    made = """() => new Promise((resolve, onerror) => Object.assign(new Image(), {
        onload() { resolve(this.naturalWidth); }, onerror, src: "site/pictures/text.pca" }))"""
    assert page.evaluate(made) == 320
    page.evaluate("""() => { window.late = document.createElement("img");
        late.onerror = () => document.body.append(late); late.src = "site/pictures/text.pca"; }""")
    page.wait_for_function("late.naturalWidth === 320")
    assert max(asked.count(f"text.pca?{name}") for name in ("source", "set")) <= 3
    assert page.faults.pop().endswith("bad.pca: not a .pca file")


def test_naming_the_same_file_again_while_its_preview_shows(page, serving):
    imgpca.compress(
        Image.fromarray(ASTRONAUT).resize((1152, 1056)), "large.pca", quality=90, effort=1
    )
    assert imgpca.info("large.pca").has_preview
    imgpca.album("large.pca", "site")
    Path("site/mine.html").write_text(
        """<link rel="icon" href="data:,"><script src="imgpca.js"></script>
        <img id="own" width="300" src="pictures/large.pca"
            onload="onload = null; first = naturalWidth; src = 'pictures/large.pca'">"""
    )
    page.goto(f"{serving_files(serving)}/site/mine.html")
    page.wait_for_function("own.naturalWidth === 1152")
    assert page.evaluate("first") == 256


def test_a_slideshow_frees_each_picture_and_never_shows_a_broken_one(page, serving):
    os.mkdir("in")
    for number in range(5):
        imgpca.compress(TEXT[:, : 100 + number], f"in/{number}.pca")
    imgpca.album("in", "site")
    Path("site/mine.html").write_text(
        """<link rel="icon" href="data:,"><script src="imgpca.js"></script><script>
        const live = new Set(), loads = [], { createObjectURL, revokeObjectURL } = URL;
        URL.createObjectURL = (blob) => [...live.add(createObjectURL(blob))].at(-1);
        URL.revokeObjectURL = (url) => live.delete(url) && revokeObjectURL(url);
        </script><img id="own" src="pictures/0.pca" onload="loads.push(naturalWidth)">"""
    )
    page.goto(f"{serving_files(serving)}/site/mine.html")
    page.wait_for_function("loads.length")
    held = []
    page.route("**/[123].pca", lambda route: held.append(route))
    for number in (1, 2, 3):
        page.evaluate(f"own.src = 'pictures/{number}.pca'")
        page.wait_for_function("own.complete && own.naturalWidth === 100")
    page.evaluate("own.src = 'pictures/4.pca'")
    page.wait_for_function("loads.length === 2")
    assert page.evaluate("[loads, live.size]") == [[100, 104], 1]
    page.evaluate("(window.kept = own).remove()")
    assert page.evaluate("live.size") == 0
    page.evaluate("document.body.append(kept)")
    page.wait_for_function("loads.length === 3 && kept.naturalWidth === 104")
