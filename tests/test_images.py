"""A picture as people really save it reads the same as a clean copy."""

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from inbdr_nb.data import images
from inbdr_nb.data.images import read_image, read_picture

Y, X = np.indices((96, 128))
RGB = np.dstack([2 * X, 2 * Y, X + Y]).astype(np.uint8)
GREY = RGB[..., 0]


def deep(pixels, bits):
    return np.round(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def sideways(path):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RGB)).save(path, exif=tags)


def pyramid(path):
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, subifds=1, tile=(32, 32))
        file.write(RGB[::2, ::2], subfiletype=1, tile=(32, 32))


COLOUR = {
    "plain.png": lambda p: Image.fromarray(RGB).save(p),
    "Größe 1.JPG": lambda p: Image.fromarray(RGB).save(p, quality=98, progressive=True),
    "sideways.jpg": sideways,
    "sideways.tif": sideways,
    "cmyk.jpg": lambda p: Image.fromarray(RGB).convert("CMYK").save(p, quality=98),
    "cmyk.tif": lambda p: Image.fromarray(RGB).convert("CMYK").save(p),
    "opaque.png": lambda p: Image.fromarray(RGB).convert("RGBA").save(p),
    "lzw.TIF": lambda p: tifffile.imwrite(p, RGB, compression="lzw"),
    "jpeg.tif": lambda p: tifffile.imwrite(p, RGB, compression="jpeg"),
    "planar.tif": lambda p: tifffile.imwrite(
        p, RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    ),
    "colour.ome.tif": lambda p: tifffile.imwrite(p, RGB, photometric="rgb"),
    "12 bits.tif": lambda p: tifffile.imwrite(p, deep(RGB, 12), photometric="rgb"),
    "float.tif": lambda p: tifffile.imwrite(p, (RGB / 255).astype("f4"), photometric="rgb"),
    "pyramid.tif": pyramid,
}
GREYS = {
    "16 bits.png": lambda p: Image.fromarray(deep(GREY, 16)).save(p),
    "12 bits.png": lambda p: Image.fromarray(deep(GREY, 12)).save(p),
    "palette.png": lambda p: Image.fromarray(GREY).convert("P").save(p),
    "inverted.tif": lambda p: tifffile.imwrite(p, 255 - GREY, photometric="miniswhite"),
    "inverted16.tif": lambda p: tifffile.imwrite(p, ~deep(GREY, 16), photometric="miniswhite"),
}


@pytest.mark.parametrize("name", COLOUR | GREYS)
def test_reads_like_a_clean_copy(name, tmp_path):
    (COLOUR | GREYS)[name](tmp_path / name)
    picture = read_picture(tmp_path / name)
    assert picture.shape == (96, 128)
    expected = RGB if name in COLOUR else np.dstack([GREY] * 3)
    assert np.abs(picture.pixels.astype(int) - expected).mean() < 1


def test_transparent_surround_is_white(tmp_path):
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read_image(tmp_path / "clear.png").min() == 255


def test_pyramid_gives_the_level_that_suits(tmp_path):
    pyramid(tmp_path / "scan.tif")
    picture = read_picture(tmp_path / "scan.tif", enough_px=60)
    assert (picture.pixels.shape, picture.shape) == ((48, 64, 3), (96, 128))


@pytest.mark.parametrize("name", ["plain.png", "Größe 1.JPG", "lzw.TIF"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_truncated_file_is_named(name, share, tmp_path):
    COLOUR[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=name):
        read_image(path)


@pytest.mark.parametrize("name", ["plain.png", "lzw.TIF"])
def test_size_limit(name, tmp_path, monkeypatch):
    COLOUR[name](tmp_path / name)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(ValueError, match="megapixels"):
        read_image(tmp_path / name)


def test_stack_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GREY] * 5))
    with pytest.raises(ValueError, match="one plane"):
        read_image(tmp_path / "stack.tif")
