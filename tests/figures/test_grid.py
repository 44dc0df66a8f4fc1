import io
import os

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from numpy.testing import assert_allclose
from PIL import Image

import imgpca
from imgpca.image.metadata import profiles
from imgpca.support import wording
from tests.samples import CAMERA, CROP, GREY, LINEAR_CURVE, PHOTO, SRGB, cube, encoded, psnr


def texts(figure):
    return [text for text in figure.findobj(Text) if text.get_text() and text.get_visible()]


def words(figure):
    return "\n".join(text.get_text() for text in texts(figure))


def test_captions_give_the_k_used_and_the_real_sizes():
    Image.fromarray(CAMERA).save("camera.jpg")
    assert f"Source file: {wording.size(os.path.getsize('camera.jpg'))}" in words(
        imgpca.grid("camera.jpg", ks=2)
    )
    with pytest.warns(imgpca.ImgpcaWarning, match="600, 700 is lowered to 511: .* rank 512"):
        said = words(imgpca.grid(CAMERA, ks=(50, 600, 700)))
    size = wording.size(len(imgpca.encode(CAMERA, k=50)))
    file_psnr = psnr(CAMERA, imgpca.decode(imgpca.encode(CAMERA, k=50)))
    assert f"k = 50\nPSNR 28.70 dB, MSE 87.82\nFile {size}, at {file_psnr:.2f} dB" in said
    assert "Raw samples: 10.0 kB" in words(imgpca.grid("camera.jpg", ks=2, size=100))
    assert said.count("k = 511") == 1
    assert "600" not in said


@pytest.mark.parametrize("width", [2.2, 3.3, 6.5, 13])
def test_it_has_the_width_that_is_asked_for_and_can_be_read(width):
    figure = imgpca.grid(PHOTO, ks=(1, 3, 5, 10, 50), width=width)
    assert figure.get_figwidth() == width
    assert min(text.get_size() for text in figure.texts) >= 9


def test_pictures_and_error_maps_each_share_one_scale():
    images = [i for axes in imgpca.grid(GREY, ks=(2, 9), errors=True).axes for i in axes.images]
    assert {image.get_clim() for image in images if image.get_cmap().name == "gray"} == {(0, 255)}
    assert len({image.get_clim() for image in images if image.get_cmap().name == "magma"}) == 1
    assert len(images) == 5


def test_a_crop_is_saved_pixel_for_pixel():
    figure, saved = imgpca.grid(PHOTO, ks=(2,), crops=True), io.BytesIO()
    figure.savefig(saved, format="png", dpi="figure")
    sheet = np.asarray(Image.open(saved))[::-1, :, :3]
    left, bottom, right, top = np.rint(figure.axes[1].bbox.extents).astype(int)
    assert np.array_equal(sheet[bottom:top, left:right][::-1], PHOTO)


@pytest.mark.parametrize(
    "image", [GREY, np.tile(GREY[:40], 5), np.tile(GREY[:40], 5).T, GREY[:1, :1], cube()]
)
@pytest.mark.parametrize(("ks", "columns"), [((3,), None), (range(1, 9), None), (range(5), 6)])
@pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
def test_no_text_is_cut_off_or_overlaps(image, ks, columns):
    figure = imgpca.grid(image, ks=ks, crops=True, columns=columns)
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in figure.texts]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_many_bands_are_a_labelled_composite():
    assert "bands 34, 21 and 7 of 40 as red, green and blue" in words(imgpca.grid(cube(), ks=(2,)))


def test_a_name_is_not_mathematics():
    Image.fromarray(GREY).save("cost_$5_$6.png")
    figure = imgpca.grid("cost_$5_$6.png", ks=(2,))
    figure.savefig(io.BytesIO())
    assert "cost_$5_$6.png" in words(figure)


@pytest.mark.filterwarnings("error")
def test_a_letter_that_no_font_has_is_no_empty_box():
    Image.fromarray(GREY).save("写真ሀ𓀀.png")
    imgpca.grid("写真ሀ𓀀.png", ks=2).savefig(io.BytesIO())


def test_one_row_for_a_slide_and_a_portrait_on_one_page():
    study = imgpca.reconstruct(CAMERA[:, :340], (1, 5, 10, 20, 40))
    assert len({axes.bbox.y0 for axes in study.grid(columns=6).axes}) == 1
    full = study.grid(errors=True, crops=True)
    assert full.get_figheight() < 9
    assert all(image.get_array().any() for axes in full.axes for image in axes.images)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_grid_shows_true_colours_and_measures_stored_ones():
    curves = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), LINEAR_CURVE)
    linear = profiles.with_tags(SRGB, profiles.tags_of(SRGB) | curves)
    stored = np.dstack([np.full((64, 96), 55, "u1"), CROP[:, :, 1:]])
    figure = imgpca.grid(encoded(stored, "PNG", icc_profile=linear), ks=3)
    assert_allclose(figure.axes[0].images[0].get_array()[:, :, 0], 128, atol=1)
    psnr = imgpca.compare(stored, imgpca.decompose(stored).reconstruct(3)).psnr
    assert f"{psnr:.2f} dB" in "".join(text.get_text() for text in figure.texts)
