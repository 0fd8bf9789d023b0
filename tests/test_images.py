"""A picture as people really save it reads the same as a clean copy."""

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from inbdr_nb import detect_rings
from inbdr_nb.data import images, tiles
from inbdr_nb.data.images import read_image, read_picture, view_of
from inbdr_nb.data.scale import scale_in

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
    "really a png.tif": lambda p: Image.fromarray(RGB).save(p, "PNG"),
    "really a tiff.jpg": lambda p: tifffile.imwrite(p, deep(RGB, 16), photometric="rgb"),
}
GREYS = {
    "16 bits.png": lambda p: Image.fromarray(deep(GREY, 16)).save(p),
    "12 bits.png": lambda p: Image.fromarray(deep(GREY, 12)).save(p),
    "big-endian.tif": lambda p: tifffile.imwrite(p, deep(GREY, 12), byteorder=">"),
    "palette.tif": lambda p: Image.fromarray(GREY).convert("P").save(p),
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


@pytest.mark.parametrize("name", ["plain.png", "Größe 1.JPG", "lzw.TIF", "pyramid.tif"])
@pytest.mark.parametrize("share", [0, 0.0002, 0.01, 0.6])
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


@pytest.mark.parametrize("content, cause", [(b"", "is empty"), (b"%!PS-Adobe-3.0", "not a JPEG")])
def test_other_files_are_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "scan.jpg").write_bytes(content)
    with pytest.raises(ValueError, match=f"scan.jpg.*{cause}"):
        read_image(tmp_path / "scan.jpg")


LAYOUTS = {
    "tiles": {"tile": (32, 48), "compression": "zlib"},
    "jpeg tiles": {"tile": (32, 32), "compression": "jpeg"},
    "strips": {"rowsperstrip": 7, "compression": "lzw"},
    "one block": {},
    "planes": {"tile": (32, 32), "planarconfig": "separate", "photometric": "rgb"},
    "channels": {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
    "12 bits": {"tile": (32, 32), "photometric": "rgb"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tiff_past_the_limit_is_read_reduced_or_in_part(layout, tmp_path, monkeypatch):
    pixels = RGB.transpose(2, 0, 1) if layout in ("planes", "channels") else RGB
    pixels = deep(pixels, 12) if layout == "12 bits" else pixels
    tifffile.imwrite(tmp_path / "slide.tif", pixels, **LAYOUTS[layout])
    for name in ("MAX_PIXELS", "ROOMY_PIXELS"):
        monkeypatch.setattr(images, name, 4000)
    monkeypatch.setattr(tiles, "BAND_ROWS", 5)
    picture = read_picture(tmp_path / "slide.tif", enough_px=32)
    assert picture.shape == (96, 128)
    assert np.abs(picture.pixels - RGB.reshape(24, 4, 32, 4, 3).mean(axis=(1, 3))).mean() < 1
    for (left, top), (right, bottom) in ([(45, 30), (101, 77)], [(0, 0), (20, 20)]):
        box = np.array([(left, top), (right, bottom)])
        view = view_of(picture.sharp_enough(1, box), 1, box=box)
        assert view.to_full(np.zeros(2)) == pytest.approx([left, top])
        assert np.abs(view.pixels.astype(int) - RGB[top:bottom, left:right]).mean() < 1
    most = picture.sharp_enough(1)
    assert most.pixels.shape == (48, 64, 3) and most.sharp_enough(1) is most
    assert most.sharp_enough(1, box).zoom == pytest.approx(1)


def test_a_jpeg_past_the_limit_is_read_reduced_unless_it_is_progressive(tmp_path, monkeypatch):
    for progressive in (False, True):
        Image.fromarray(RGB).save(tmp_path / f"{progressive}.jpg", progressive=progressive)
    monkeypatch.setattr(images, "MAX_PIXELS", 2000)
    monkeypatch.setattr(images, "ROOMY_PIXELS", 2000)
    assert read_picture(tmp_path / "False.jpg", enough_px=128).pixels.shape == (24, 32, 3)
    with pytest.raises(ValueError, match="megapixels"):
        read_picture(tmp_path / "True.jpg", enough_px=16)
    monkeypatch.setattr(images, "MAX_SIDE_PX", 100)
    with pytest.raises(ValueError, match="px a side"):
        read_picture(tmp_path / "False.jpg", enough_px=16)


@pytest.mark.parametrize(
    "tags, expected",
    [
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.44}}, (0.44, "OME")),
        ({"ome": True, "metadata": {"PhysicalSizeX": 2, "PhysicalSizeY": 3}}, (None, None)),
        (
            {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}},
            (0.25, "ImageJ"),
        ),
        ({"imagej": True, "resolution": (50, 50), "metadata": {"unit": "mm"}}, (20, "ImageJ")),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, (None, None)),
        ({"resolution": (2540, 2540), "resolutionunit": "inch"}, (10, "TIFF tags")),
        ({"resolution": (2540, 2540), "resolutionunit": "none"}, (None, None)),
        *(({"resolution": (n, n), "resolutionunit": "inch"}, (None, None)) for n in (72, 96, 300)),
        ({}, (None, None)),
    ],
)
def test_scale_from_tags(tags, expected, tmp_path):
    tifffile.imwrite(tmp_path / "scan.tif", RGB, **tags)
    assert scale_in(tmp_path / "scan.tif") == expected


def test_ordinary_files_give_the_rings_of_a_clean_copy(stem, tmp_path):
    colour, tags = Image.fromarray(stem.image), Image.Exif()
    grey, palette = colour.convert("L"), colour.quantize(256)
    tags[ExifTags.Base.Orientation] = 6
    colour.rotate(90).save(tmp_path / "turned.JPG", exif=tags, quality=95, progressive=True)
    colour.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=95)
    palette.save(tmp_path / "palette.png")
    tifffile.imwrite(tmp_path / "grey.tif", deep(np.asarray(grey), 12))
    copies = {"turned.JPG": colour, "cmyk.jpg": colour, "palette.png": palette, "grey.tif": grey}
    for name, copy in copies.items():
        rings, clean = detect_rings(tmp_path / name), detect_rings(np.asarray(copy.convert("RGB")))
        assert rings.um_per_px is None and rings.centre == pytest.approx(clean.centre, abs=1)
        np.testing.assert_allclose(rings.table().width_px, clean.table().width_px, atol=0.5)


def test_a_small_stem_on_a_large_slide(stem, tmp_path, monkeypatch):
    slide = np.pad(stem.image, [(1500, 900), (700, 1700), (0, 0)], "edge")
    tifffile.imwrite(
        tmp_path / "a.ome.tif", slide, tile=(256, 256), metadata={"PhysicalSizeX": 2.5}
    )
    clean = detect_rings(slide)
    for name in ("MAX_PIXELS", "ROOMY_PIXELS"):
        monkeypatch.setattr(images, name, 2_500_000)
    rings = detect_rings(tmp_path / "a.ome.tif")
    assert (rings.um_per_px, rings.scale_origin) == (2.5, "OME")
    assert rings.centre == pytest.approx(clean.centre, abs=0.5)
    np.testing.assert_allclose(rings.table().width_px, clean.table().width_px, atol=0.5)
