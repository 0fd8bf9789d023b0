"""Peak memory while preparing 68 MiSCS-like sections of up to 10,000 px for the paper preset."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from PIL import Image
from timing import apart, peak_gb

from inbdr_nb import Rings, simulate_stem
from inbdr_nb.data.miscs import load_miscs

SIDES_PX = [10_000, 10_000, 7000, 7000] + [3700] * 64


def write_sections(folder: Path) -> None:
    """One simulated stem, enlarged; annotated with lines between its rings, in both encodings."""
    stem = simulate_stem(5000, kind="thin", n_rings=20)
    (folder / "inputimages").mkdir(parents=True)
    (folder / "annotations").mkdir()
    palette = np.random.default_rng(0).integers(1, 255, (23, 3), np.uint8)
    palette[[-1, 0, 1]] = [0, 0, 0], [255, 255, 255], [255, 0, 0]
    for index, side in enumerate(SIDES_PX):
        name, zoom = f"EH_{index:04}", side / 1024
        Image.fromarray(stem.image).resize((side, side)).save(
            folder / "inputimages" / f"{name}.jpg"
        )
        centre, radii_px = zoom * stem.rings.centre, zoom * stem.rings.radii()
        labels = Rings.from_radii(centre, radii_px, shape=(side, side)).labels()
        lines = (labels != np.roll(labels, 5, 0)) | (labels != np.roll(labels, 5, 1))
        labels = np.where(lines, 0, np.where(labels, labels, -1))
        if index % 2:
            Image.fromarray(palette[labels]).save(folder / "annotations" / f"{name}.png")
        else:
            tifffile.imwrite(folder / "annotations" / f"{name}.tiff", labels, compression="zlib")


def load(folder: Path) -> None:
    from inbdr_nb.train.recipe import PRESETS
    from inbdr_nb.train.run import prepare_sections

    start = time.perf_counter()
    train, _ = prepare_sections(load_miscs(source=folder), PRESETS["paper"], folder / "work")
    print(f"{len(train)} sections in {time.perf_counter() - start:.0f} s, peak {peak_gb():.2f} GB")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for job in (write_sections, load):  # A process each, so that the peak is the loading's.
            apart(job, Path(folder) / "EH")
