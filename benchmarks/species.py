"""Naming species: the figures in docs/anatomy.md. Downloads two networks; takes a few minutes."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import rotate

from inbdr_nb import read_image, simulate_stem
from inbdr_nb.anatomy.collection import build_collection
from inbdr_nb.anatomy.trial import score_collection
from inbdr_nb.data.sim.species import simulate_species, simulate_wood

REAL = Path(__file__).parents[2] / "shared" / "wood" / "species"
FIELD = {"size_px": 324, "um_per_px": 8.2}


def simulated(folder: Path) -> None:
    """492 pictures of 41 specimens of 15 species, and then new trees, strange woods and discs."""
    simulate_species(folder, range(200, 211), n_specimens=3, n_pictures=12, **FIELD)
    simulate_species(folder, range(211, 215), n_specimens=2, n_pictures=12, **FIELD)
    start = time.perf_counter()
    collection = build_collection(folder, um_per_px=8.2)
    trial = score_collection(collection)
    print(f"Built and scored in {time.perf_counter() - start:.0f} s\n{trial.summary()}")
    names, start = [s for s in range(200, 215) for _ in range(4)], time.perf_counter()
    new = [simulate_wood(s, 10 + i, **FIELD).image for i, s in enumerate(names)]
    answers = [collection.identify(image, um_per_px=8.2) for image in new]
    print(f"{(time.perf_counter() - start) / len(new):.2f} s to simulate and identify a picture")
    named, sure = zip(*(a.ranking.iloc[0, :2] for a in answers), strict=True)
    right = np.mean([name == f"species_{s}" for name, s in zip(named, names, strict=True)])
    print(
        f"60 new trees: {right:.0%} right, {np.mean(sure):.0%} sure, {sum(a.unlike for a in answers)} unlike"
    )
    strangers = {
        "simulated species outside it": [simulate_wood(s, **FIELD).image for s in range(300, 330)],
        "discs": [simulate_stem(s, kind="conifer", size_px=324).image for s in range(10)],
        "real woods": sorted(REAL.glob("*.jpg")),
    }
    for name, images in strangers.items():
        unlike = sum(collection.identify(image, um_per_px=8.2).unlike for image in images)
        print(f"{name}: {unlike} of {len(images)} unlike")


def real(folder: Path) -> None:
    """The left half of each of the report's nine pictures is the reference for its right half."""
    queries, scales = [], {}
    for file, name, um_per_px in pd.read_csv(REAL / "labels.csv").iloc[:, [0, 1, 4]].to_numpy():
        left, right = np.array_split(read_image(REAL / file)[:178], 2, axis=1)  # Above the bar
        (folder / name).mkdir()
        Image.fromarray(left).save(folder / name / "left.png")
        scales[f"{name}/left.png"] = um_per_px
        queries.append((name, right, um_per_px))
    for features in (None, "cells"):
        collection = build_collection(folder, um_per_px=scales, features=features)
        results = []
        for name, image, um_per_px in queries:
            for turn in (0, 30, 90, 180):
                square = rotate(image[:140, :140], turn, reshape=False)
                turned = square[19:-19, 19:-19] if turn % 90 else np.rot90(image, turn // 90)
                for zoom in (0.7, 1, 2):
                    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
                    query = cv2.resize(turned, None, fx=zoom, fy=zoom, interpolation=method)
                    answer = collection.identify(query, um_per_px=um_per_px / zoom)
                    results.append(
                        (turn, zoom, answer.ranking["species"][0] == name, answer.unlike)
                    )
        table = pd.DataFrame(results, columns=["turn", "zoom", "right", "unlike"])
        print(
            collection,
            f"{table['right'].sum()} of {len(table)} right, {table['unlike'].sum()} unlike",
        )
        print(table.pivot_table("right", "zoom", "turn", "sum").to_string())


if __name__ == "__main__":
    for part in (simulated, real) if REAL.is_dir() else (simulated,):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with TemporaryDirectory() as scratch:
                part(Path(scratch))
