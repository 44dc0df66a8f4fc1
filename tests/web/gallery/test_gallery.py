import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from imgpca.web.gallery import builder
from imgpca.web.gallery.codec_comparison import _first_to_reach
from tests.samples import GREY, PHOTO, TEXT, cube, psnr, with_alpha


def test_tables_hold_real_measurements(photo):
    assert imgpca.gallery([photo], "site", ks=(4, 500)) == Path("site/index.html")
    with open("site/metrics.csv", newline="") as file:
        first, second = csv.DictReader(file)
    [result] = json.loads(Path("site/metrics.json").read_text("utf-8"))["results"]
    saved = imgpca.read(Path("site", result["output"]).with_name("k4.webp"))
    assert np.array_equal(saved, imgpca.decompose(PHOTO).reconstruct(4))
    assert (
        float(first["psnr"])
        == result["reconstructions"][0]["psnr"]
        == pytest.approx(psnr(PHOTO, saved))
    )
    assert int(first["bytes"]) == len(imgpca.encode(PHOTO, k=4))
    assert (second["k"], second["psnr"]) == ("95", "inf")


def test_an_unreadable_file_is_listed_and_the_rest_are_made(cli, photo):
    Path("bad.png").write_text("no")
    cli("gallery", "bad.png", photo, "-k", 3, status=1)
    assert "bad.png</strong>: not an image" in Path("gallery/index.html").read_text("utf-8")
    assert Path("gallery/pages/2-photo/index.html").exists()


def test_force_replaces_only_its_own_files_and_never_reads_them(cli, photo):
    Image.fromarray(GREY).save("extra.png")
    cli("gallery", ".", "-r", "-k", 3)
    Path("gallery/pages/1-extra/mine.txt").write_text("mine")
    os.remove("extra.png")
    cli("gallery", ".", "-r", "-k", 3, status=1)
    cli("gallery", ".", "-r", "-k", 3, "--force")
    [result] = json.loads(Path("gallery/metrics.json").read_text("utf-8"))["results"]
    assert result["input"] == "photo.png"
    assert os.listdir("gallery/pages/1-extra") == ["mine.txt"]


def test_someone_elses_index_is_never_replaced(photo):
    Path("index.html").write_text("mine")
    with pytest.raises(imgpca.OutputError, match="not from a gallery"):
        imgpca.gallery(photo, ".")
    assert Path("index.html").read_text("utf-8") == "mine"


@pytest.mark.parametrize(
    ("image", "shown"),
    [
        (GREY * np.uint16(257), GREY),
        (GREY * np.uint16(16), GREY),
        (PHOTO / 255, PHOTO),
        (GREY * 1e-9 - 5e-8, GREY),
        (with_alpha(PHOTO), with_alpha(PHOTO)),
    ],
)
def test_deep_float_and_transparent_images_look_right(image, shown):
    imgpca.gallery(image, "site", ks=(2,))
    assert psnr(imgpca.read("site/pages/1-image-1/original.webp", gray=shown.ndim == 2), shown) > 25


def test_codecs_are_compared_within_one_budget():
    imgpca.gallery(PHOTO, "site", ks=(2,), codecs=True)
    page = Path("site/pages/1-image-1/index.html").read_text("utf-8")
    found = re.findall(r"<strong>([^<]+)</strong><br>([\d.]+) (k?)B, ([\d.]+) dB", page)
    sizes = {name: float(size) * (1000 if kilo else 1) for name, size, kilo, _ in found}
    assert list(sizes) == [".pca, blocks", ".pca, top-k", "JPEG", "WebP", "AVIF (speed 6)"]
    assert max(sizes.values()) == sizes["JPEG"]
    assert max(found, key=lambda entry: float(entry[3]))[0] == ".pca, blocks"


def test_hidden_colours_show_in_no_picture():
    image = np.dstack([np.tile(PHOTO, (1, 9, 1)), np.full((96, 1152), 255, np.uint8)])
    image[:, 577:] = (0, 255, 0, 0)
    imgpca.gallery(image, "site", ks=2)
    for name in ("original.webp", "k2.webp", "k2-error.png", "layer1.webp", "thumbnail.webp"):
        saved = imgpca.read(f"site/pages/1-image-1/{name}")
        assert (saved[:, -200:, 3] == 0).all()
    original = imgpca.read("site/pages/1-image-1/original.webp").astype(int)
    assert (original[:, :, 1] - original[:, :, 0]).max() < 60


def test_one_hot_pixel_does_not_turn_the_picture_black():
    image = GREY * np.uint16(3) + 20_000
    image[9, 9] = 65535
    imgpca.gallery(image, "site", ks=2)
    assert psnr(imgpca.read("site/pages/1-image-1/original.webp", gray=True), GREY) > 25
    assert f"{20_000 + 3 * int(GREY.max())} as black to white" in Path(
        "site/pages/1-image-1/index.html"
    ).read_text("utf-8")


def test_nothing_in_a_site_depends_on_what_was_cut_away():
    def site_with(hidden, folder):
        image = np.dstack([PHOTO[:40, :60], np.full((40, 60), 255, np.uint8)])
        image[:, 30:, :3] = hidden
        image[:, 30:, 3] = 0
        Image.fromarray(image).save("cut-out.png")
        imgpca.gallery("cut-out.png", folder, ks=2)
        return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*.*")}

    assert site_with(0, "one") == site_with(PHOTO[50:90, :30], "other")


def test_a_drawing_shows_its_exact_file_and_the_winner():
    imgpca.gallery(TEXT[:64, :128], "site", ks=2, codecs=True)
    page = Path("site/pages/1-image-1/index.html").read_text("utf-8")
    assert re.search(r"<strong>\.pca, [\w ]*patterns</strong> makes the smallest file", page)
    assert ">exact</text>" in page
    assert not re.search("True|method=|subsampling", page)
    k, share = re.search(r"k = (\d+) for 90% \(it keeps ([\d.]+%)", page).groups()
    assert share == f"{imgpca.decompose(TEXT[:64, :128]).variance_kept(int(k)):.2%}"


def test_the_index_explains_odd_pictures_and_whose_figures_it_gives(photo):
    logo = np.zeros((20, 20, 4), np.uint8)
    logo[5:15, 5:15, 3] = 255
    index = imgpca.gallery([Image.fromarray(logo), cube(), photo], "site", ks=500).read_text(
        "utf-8"
    )
    assert "The mean alone rebuilds it" in index and "as red, green and blue" in index
    assert f"<dt>Original</dt><dd>{photo.stat().st_size / 1000:.1f} kB" in index
    page = Path("site/pages/1-image-1/index.html").read_text("utf-8")
    assert "no components to show" in page and "<svg" not in page


def test_the_worst_place_is_not_counted_twice_at_the_border():
    image, noise = np.full((400, 600), 128.0), np.random.default_rng(0).normal(size=(400, 600))
    image[150:250, :30] += 40 * noise[150:250, :30]
    image[150:250, 400:450] += 40 * noise[150:250, 400:450]
    imgpca.gallery(image.clip(0, 255).astype(np.uint8), "site", ks=0)
    page = Path("site/pages/1-image-1/index.html").read_text("utf-8")
    [(left, _)] = json.loads(re.search("data-details='(.*?)'", page)[1])["worst"]
    assert left <= 400 and left + 256 >= 450


def test_an_error_map_does_not_show_alpha():
    alpha = np.broadcast_to(np.arange(1, 129, dtype=np.uint8), GREY.shape)
    imgpca.gallery(np.dstack([PHOTO, alpha]), "site", ks=95)
    drawn = imgpca.read("site/pages/1-image-1/k95-error.png")
    assert len(np.unique(drawn.reshape(-1, drawn.shape[2]), axis=0)) == 1


def test_an_exact_file_is_named_for_its_method_and_joined_to_no_curve():
    imgpca.gallery(PHOTO, "site", ks=2, codecs=True)
    page = Path("site/pages/1-image-1/index.html").read_text("utf-8")
    exact = imgpca.encode(PHOTO, lossless=True)
    assert f"of it takes {len(exact) / 1000:.1f} kB as .pca, {imgpca.info(exact).method}." in page
    chart = page.rpartition("<svg")[2]
    [row] = re.findall(r'y="([\d.]+)"[^>]*>exact<', chart)
    assert len(re.findall(rf'class="mark" d="M[\d.]+ {row}m', chart)) == 3
    assert min(map(float, re.findall(r'cy="([\d.]+)"', chart))) > float(row) + 10


def test_a_search_for_a_setting_agrees_with_trying_them_all():
    random = np.random.default_rng(0)
    for _ in range(200):
        rising = np.cumsum(random.integers(0, 3, 101) ** 3).tolist()
        goal = random.integers(-2, rising[-1] + 9)
        wanted = next((each for each in range(1, 101) if rising[each] >= goal), 101)
        assert _first_to_reach(goal, rising.__getitem__, (20, 50, 90), 100) == wanted


def test_pages_are_the_same_on_any_number_of_cores(monkeypatch):
    def site_on(cores):
        monkeypatch.setenv("IMGPCA_THREADS", cores)
        imgpca.gallery([PHOTO[:40], GREY[:50], PHOTO[50:]], cores, ks=(2, 9))
        return {path.relative_to(cores): path.read_bytes() for path in Path(cores).rglob("*.*")}

    assert site_on("1") == site_on("5")


def test_a_picture_that_runs_out_of_memory_fails_alone(monkeypatch):
    def previews_of(study, **options):
        if study.picture.samples.shape[2] == 3:
            raise MemoryError
        return real(study, **options)

    real = builder.previews_of
    monkeypatch.setattr(builder, "previews_of", previews_of)
    with pytest.warns(imgpca.ImgpcaWarning, match="out of memory"):
        imgpca.gallery([PHOTO, GREY], "site", ks=2)
    assert [each.name for each in Path("site/pages").iterdir()] == ["2-image-2"]


@pytest.mark.slow
def test_many_ks_of_a_large_picture_hold_few_details_that_lie_apart():
    large = (
        np.asarray(Image.fromarray(GREY).resize((1400, 1100)))
        ^ np.tile(GREY, (12, 11))[:1100, :1400] % 8
    )
    imgpca.gallery(large, "site", ks=range(1, 91))
    page = Path("site/pages/1-image-1/index.html").read_text("utf-8")
    corners = np.array(json.loads(re.search("data-details='(.*?)'", page)[1])["corners"])
    apart = np.abs(corners[:, None] - corners).max(axis=2)
    assert 6 < len(corners) < 22 and np.sort(apart)[:, 1].min() >= 256
