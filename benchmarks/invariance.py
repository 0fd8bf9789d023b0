"""How often a count stays within one when a section is turned, mirrored, resized or made grey.

Usage: python benchmarks/invariance.py FOLDER_OF_IMAGES
"""

import sys

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from inbdr_nb import NoStemError, detect_rings
from inbdr_nb.data.images import list_images, read_image

BICUBIC = Image.Resampling.BICUBIC
CHANGES = {
    "turned 90": lambda image: image.rotate(90, expand=True),
    "turned 37": lambda image: image.rotate(37, BICUBIC, True, fillcolor=image.getpixel((0, 0))),
    "mirrored": ImageOps.mirror,
    "halved": lambda image: image.reduce(2),
    "doubled": lambda image: ImageOps.scale(image, 2, BICUBIC),
    "grey": ImageOps.grayscale,
}


def count(image: Image.Image) -> int:
    try:
        return len(detect_rings(np.asarray(image)))
    except NoStemError:
        return 0


if __name__ == "__main__":
    rows = {}
    for path in list_images(sys.argv[1]):
        image = Image.fromarray(read_image(path))
        rings = detect_rings(np.asarray(image))
        changes = {name: count(change(image)) - len(rings) for name, change in CHANGES.items()}
        rows[path.stem] = {"rings": len(rings), "doubtful": rings.summary().doubtful} | changes
    table = pd.DataFrame(rows).T
    kept = table[list(CHANGES)].abs() <= 1
    kept["all"] = kept.mean(axis=1)
    shares = {"every section": kept.mean(), "not doubtful": kept[table.doubtful.eq(False)].mean()}
    print(f"{table.to_string()}\n\n{pd.DataFrame(shares).T.round(2).to_string()}")
