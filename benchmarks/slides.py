"""Seconds (and peak GB) for `inbdr segment` on slide scans: one simulated shrub, enlarged."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile
from PIL import Image
from timing import INBDR, command, print_header, print_row, wanted

from inbdr_nb import load_rings, simulate_stem

HALVES = [30_000 >> n for n in range(5)]


def enlarged(image: np.ndarray, side: int, share: float, rows: range) -> np.ndarray:
    """Some rows of a picture in whose middle the image takes up a share of the side."""
    zoom, margin = side * share / len(image), side * (1 - share) / 2
    move = np.array([[zoom, 0, margin], [0, zoom, margin - rows.start]])
    return cv2.warpAffine(image, move, (side, len(rows)), borderMode=cv2.BORDER_REPLICATE)


def write_pyramid(path: Path, image: np.ndarray, share: float, sides: list[int]) -> None:
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for level, side in enumerate(sides):
            bands = (enlarged(image, side, share, range(y, y + 512)) for y in range(0, side, 512))
            tiles = (band[:, x : x + 512].copy() for band in bands for x in range(0, side, 512))
            kind = {"subfiletype": 1} if level else {"subifds": len(sides) - 1}
            file.write(
                tiles,
                shape=(side, side, 3),
                dtype="u1",
                tile=(512, 512),
                compression="jpeg",
                **kind,
            )


def write_jpeg(path: Path, image: np.ndarray, share: float, **options: bool) -> None:
    Image.fromarray(enlarged(image, 15_000, share, range(15_000))).save(path, "JPEG", **options)


WRITERS = {
    "30,000 px pyramidal TIFF": partial(write_pyramid, share=1, sides=HALVES),
    "The same; the stem is a fifth of its side": partial(write_pyramid, share=0.2, sides=HALVES),
    "30,000 px tiled TIFF, no pyramid": partial(write_pyramid, share=1, sides=HALVES[:1]),
    "15,000 px JPEG": partial(write_jpeg, share=1),
    "The same, progressive; the stem is a fifth": partial(write_jpeg, share=0.2, progressive=True),
}

if __name__ == "__main__":
    image = simulate_stem(7100, kind="dwarf", size_px=3000, n_rings=40).image
    print_header("`inbdr segment`", ["Seconds (GB)", "Rings found, of 40"])
    for name in filter(wanted, WRITERS):
        with TemporaryDirectory() as folder:
            WRITERS[name](file := Path(folder, "slide"), image)
            cost = command(INBDR, "segment", file, "--out", folder)
            print_row(name, [cost, len(load_rings(file.with_suffix(".rings.json")))])
