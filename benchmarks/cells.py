"""Cells and vessels: the figures in docs/anatomy.md. Real images are used if they are present."""

import sys
import time
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd

from inbdr_nb import read_image, simulate_stem
from inbdr_nb.anatomy.by_ring import anatomy_by_ring, describe_vessels, in_rings, ring_anatomy
from inbdr_nb.anatomy.cells import METHODS, detect_cells, islands, match_cells
from inbdr_nb.anatomy.regions import region_table
from inbdr_nb.anatomy.thresholds import data_driven_level, to_grey
from inbdr_nb.data.sim.species import simulate_wood

REAL = Path(__file__).parents[2] / "shared" / "wood" / "cells"


def lumina() -> None:
    """Each method's F1 score."""
    woods = [simulate_wood(seed, size_px=500, um_per_px=1.5) for seed in range(50, 60)]
    sets = {"10 simulated": [(wood.image, wood.lumina) for wood in woods]}
    for path in sorted(REAL.glob("conifer_???.jpg")):
        mask = to_grey(read_image(path.with_suffix(".lumen.jpg"))) > 127
        sets[path.stem] = [(read_image(path), mask)]
    for name, pairs in sets.items():
        for method in METHODS:
            found = [(detect_cells(x, method=method).labels, islands(y, 0, 15)) for x, y in pairs]
            print(f"{name}, {method}: F1 {np.mean([match_cells(*p)[1] for p in found]):.2f}")


def vessels() -> None:
    """Found over true, for each ring of 40 simulated sections, by the size of their vessels."""
    columns, ratios = ["CNO", "MLA", "RCTA", "DHW", "KH", "RVGI"], {}
    for seed in range(100, 140):
        stem = simulate_stem(seed, kind="thin", n_rings=8)
        true = in_rings(
            region_table(islands(stem.vessels(), 0, 8)), stem.rings, stem.rings.labels()
        )
        found = anatomy_by_ring(stem.rings, um_per_px=4)
        if true.empty:
            print(f"  seed {seed} has no vessels; {len(found.vessels)} were found")
            continue
        expected = ring_anatomy(describe_vessels(true, 4), found.rings.table())
        size = "6 px or more" if true["diameter_px"].median() >= 6 else "under 6 px"
        ratios.setdefault(size, []).append(
            (found.table() / expected).loc[expected["CNO"] >= 10, columns]
        )
    for size, tables in ratios.items():
        print(f"Vessels of {size}, {len(tables)} sections; quartiles of found / true:")
        print(pd.concat(tables).astype(float).quantile([0.25, 0.5, 0.75]).round(2).to_string())


def speed() -> None:
    """The threshold search against the authors' own, and a crowded close-up."""
    rows = pd.read_csv(REAL / "reference.csv").query("method == 'dmsr'") if REAL.is_dir() else None
    for row in [] if rows is None else rows.itertuples():
        grey = to_grey(read_image(REAL / row.image))
        assert data_driven_level(grey, row.min_area_px) == row.threshold
        call = lambda: detect_cells(grey, method="dmsr", min_area_px=row.min_area_px)  # noqa: B023, E731
        cpu_s = np.median(repeat(call, timer=time.process_time, number=1, repeat=5))
        print(f"{row.image}: {cpu_s:.3f} CPU s, {row.reference_cpu_s / cpu_s:.0f} times faster")
    image = simulate_wood(1, size_px=2600, um_per_px=2).image
    start = time.perf_counter()
    cells = detect_cells(image, um_per_px=2)
    middle, _, end = time.perf_counter(), cells.table(), time.perf_counter()
    print(f"{len(cells)} cells: found in {middle - start:.2f} s, measured in {end - middle:.2f} s")


if __name__ == "__main__":
    for part in (lumina, vessels, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
