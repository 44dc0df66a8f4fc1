import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import img_as_float

import imgpca
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import pack, unpack
from tests.samples import GREY, PHOTO, largest_error


@pytest.mark.parametrize("target", [{"k": 5}, {"quality": 60}])
def test_every_kind_of_argument_gives_the_same_file(photo, target):
    frozen, strided = PHOTO.copy(), np.repeat(PHOTO, 2, axis=1)[:, ::2]
    frozen.flags.writeable = False
    kinds = [
        Image.open(photo),
        Image.fromarray(PHOTO),
        frozen,
        strided,
        np.asfortranarray(PHOTO),
    ]
    from_file = unpack(imgpca.encode(str(photo), **target))
    del from_file[Tag.ORIGIN]
    assert {imgpca.encode(kind, **target) for kind in kinds} == {pack(from_file)}
    assert_array_equal(strided, PHOTO)


def test_scikit_image_floats_give_what_their_integers_would():
    whole = PHOTO.copy()
    whole[0, :2] = [[0], [255]]
    floats = imgpca.decode(imgpca.encode(img_as_float(whole), quality=75))
    assert floats.dtype == np.float64
    assert_array_equal(np.rint(floats * 255), imgpca.decode(imgpca.encode(whole, tune="psnr")))


@pytest.mark.parametrize("dtype", [np.int64, np.uint32, ">u2", np.int8, bool])
def test_other_types_whose_values_fit(dtype):
    image = (GREY // 64).astype(dtype)
    native = image.astype(image.dtype.newbyteorder("="))
    assert largest_error(imgpca.decode(imgpca.encode(image, max_error=0)), native) == 0


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (np.zeros((0, 5)), ValueError, "shape"),
        (np.zeros((2, 2), complex), TypeError, "complex"),
        ({"a": 1}, TypeError, "a file, a PIL image or an array"),
        ("missing.png", imgpca.UnreadableFileError, "missing.png: No such file"),
    ],
)
def test_refuses_what_is_no_image(image, error, words):
    with pytest.raises(error, match=words):
        imgpca.encode(image)
