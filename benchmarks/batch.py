"""Seconds (and peak GB) for 20 and for 200 simulated sections, or close-ups of wood.

python benchmarks/batch.py [WORD...] runs the rows whose names hold one of the words. The rows after
the first use the results that it leaves in runs/speed.
"""

import shutil
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from timing import FOLDER, INBDR, Cost, apart, call, command, print_table, typical

from inbdr_nb import simulate_stem
from inbdr_nb.data.sim.species import simulate_species


def write_scans(folder: Path, n_sections: int) -> None:
    """Ten stems of all kinds, enlarged to 3700 px, each turned through several angles."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(10):
        image = Image.fromarray(simulate_stem(7000 + seed, size_px=1850).image)
        for number in range(seed, n_sections, 10):
            degrees, corner = 18 * (number // 10), image.getpixel((0, 0))
            turned = image.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=corner)
            pixels = cv2.resize(np.asarray(turned), (3700, 3700), interpolation=cv2.INTER_CUBIC)
            Image.fromarray(pixels).save(folder / f"{number:03}.jpg", quality=92)


def results(n_sections: int) -> Path:
    return FOLDER / f"results_{n_sections}"


def segment(n_sections: int, *, afresh: bool) -> Cost:
    scans = FOLDER / f"scans_{n_sections}"
    if len(list(scans.glob("*.jpg"))) < n_sections:
        apart(write_scans, scans, n_sections)
    if afresh:
        shutil.rmtree(results(n_sections), ignore_errors=True)
    options = "--out", results(n_sections), "--um-per-px", 2, "--last-year", 2024
    return command(INBDR, "segment", scans, *options)


def measure(n_sections: int) -> Cost:
    return command(INBDR, "measure", results(n_sections), "--out", results(n_sections))


def open_folder(n_sections: int) -> Cost:
    from inbdr_nb import edit_rings

    return call(lambda: edit_rings(results(n_sections)))


def next_section(n_sections: int) -> Cost:
    from inbdr_nb import edit_rings

    editor = edit_rings(results(n_sections))
    files = iter(editor.review.files[1:])
    return typical(partial(call, lambda: setattr(editor.section, "value", next(files))))


def date(n_rings: int, n_sections: int) -> Cost:
    from inbdr_nb.measure.dating import crossdate

    rng = np.random.default_rng(0)
    logs = 0.3 * rng.standard_normal((n_rings, 1)) + 0.2 * rng.normal(size=(n_rings, n_sections))
    table = pd.DataFrame(np.exp(logs), range(2025 - n_rings, 2025)).rename(columns=str)
    return typical(partial(call, lambda: crossdate(table)))


def woods(n_pictures: int) -> Path:
    folder = FOLDER / f"woods_{n_pictures}"
    if len(list(folder.rglob("*.png"))) < n_pictures:
        simulate_species(folder, range(500, 505), n_specimens=n_pictures // 10)
    return folder


def species(n_pictures: int, *, action: str) -> Cost:
    folder = woods(n_pictures)
    collection = folder.with_suffix(".npz")
    words = {
        "build": [folder, "--out", collection, "--um-per-px", 4],
        "score": [collection],
        "identify": [collection, next(folder.rglob("*.png")), "--um-per-px", 4],
    }
    return command(INBDR, "species", action, *words[action])


ROWS = {
    "`inbdr segment`": partial(segment, afresh=True),
    "The same again": partial(segment, afresh=False),
    "`inbdr measure`": measure,
    "`edit_rings`: open the folder": partial(apart, open_folder),
    "`edit_rings`: turn to another section": partial(apart, next_section),
    **{f"`crossdate`, {n} rings each": partial(apart, date, n) for n in (30, 300)},
    **{f"`inbdr species {x}`": partial(species, action=x) for x in ("build", "score", "identify")},
}

if __name__ == "__main__":
    print_table("Many", ROWS, {"20": 20, "200": 200})
