"""Time and memory of the commands, on simulated stems.

`batch.py many [N]`: N (200) JPEGs of 3700 px, then the same command again, then `measure`.
`batch.py large`: single images of 15,000 and 30,000 px.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
import psutil
import tifffile
from PIL import Image

from inbdr_nb import simulate_stem


def timed(title: str, *words: object) -> None:
    """Run `inbdr`, and print its time and the peak memory of all its processes together."""
    command = [sys.executable, "-c", "from inbdr_nb.cli import app; app()", *map(str, words)]
    start, cpu, used = time.perf_counter(), sum(os.times()[2:4]), [0]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            used.append(sum(p.memory_info().rss for p in [process, *process.children(True)]))
        time.sleep(0.04)
    peaks = " ".join(f"{part.max(initial=0) / 1e9:.2f}" for part in np.array_split(used, 4))
    took = f"{time.perf_counter() - start:6.1f} s ({sum(os.times()[2:4]) - cpu:.1f} s of CPU)"
    print(f"{title:40} {took}, GB by quarter {peaks}, status {process.poll()}", flush=True)


def many(folder: Path, n_sections: int) -> None:
    """Ten stems of all kinds, enlarged, each turned through twenty angles."""
    (scans := folder / "scans").mkdir()
    for seed in range(10):
        image = Image.fromarray(simulate_stem(7000 + seed, size_px=1850).image)
        for number in range(seed, n_sections, 10):
            turned = image.rotate(
                18 * (number // 10), Image.Resampling.BILINEAR, fillcolor=image.getpixel((0, 0))
            )
            pixels = cv2.resize(np.asarray(turned), (3700, 3700), interpolation=cv2.INTER_CUBIC)
            Image.fromarray(pixels).save(scans / f"{number:03}.jpg", quality=92)
    options = "--out", folder / "out", "--um-per-px", 2, "--last-year", 2024
    timed(f"segment, {n_sections} sections", "segment", scans, *options)
    print(
        pd.read_csv(folder / "out" / "rings.summary.csv")
        .n_rings.agg(["size", "min", "median", "max"])
        .to_dict()
    )
    print(f"The report has {(folder / 'out' / 'report.html').stat().st_size / 1e6:.0f} MB")
    timed("the same again", "segment", scans, *options)
    timed("measure, all", "measure", folder / "out", *options)
    timed("measure, one", "measure", folder / "out" / "000.rings.json", *options)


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


def large(folder: Path) -> None:
    image, halves = (
        simulate_stem(7100, kind="dwarf", size_px=3000, n_rings=40).image,
        [30_000 >> n for n in range(5)],
    )

    def jpeg(path: Path, share: float, **options: bool) -> None:
        Image.fromarray(enlarged(image, 15_000, share, range(15_000))).save(path, **options)

    writers = {
        "30,000 px pyramid.tif": lambda path: write_pyramid(path, image, 1, halves),
        "30,000 px pyramid, small stem.tif": lambda path: write_pyramid(path, image, 0.2, halves),
        "30,000 px, no pyramid.tif": lambda path: write_pyramid(path, image, 1, halves[:1]),
        "15,000 px.jpg": lambda path: jpeg(path, 1),
        "15,000 px, small stem, progressive.jpg": lambda path: jpeg(path, 0.2, progressive=True),
    }
    for name, write in writers.items():
        write(folder / name)
        timed(name, "segment", folder / name, "--out", folder)
        print(pd.read_csv(folder / "rings.summary.csv").n_rings.item(), "of 40 rings")
        (folder / name).unlink()


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        if sys.argv[1:2] == ["large"]:
            large(Path(name))
        else:
            many(Path(name), int(sys.argv[2]) if sys.argv[2:] else 200)
