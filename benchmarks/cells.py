"""Cells and vessels: the figures in docs/anatomy.md. Real images are used if they are present."""

import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

from inbdr_nb import Rings, read_image, simulate_stem
from inbdr_nb.anatomy.by_ring import anatomy_by_ring, describe_vessels, in_rings, ring_anatomy
from inbdr_nb.anatomy.cells import METHODS, detect_cells, islands, match_cells
from inbdr_nb.anatomy.regions import region_table
from inbdr_nb.anatomy.thresholds import data_driven_level, to_grey
from inbdr_nb.data.sim.species import simulate_wood
from inbdr_nb.explore.cells import explore_cells

REAL = Path(__file__).parents[2] / "shared" / "wood" / "cells"
MEASURED = """
import resource, sys
from inbdr_nb.anatomy.results import measure_cells
measure_cells([sys.argv[1]], sys.argv[2], um_per_px=1.5)
print(f"  peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
"""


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


def write_sections(folder: Path) -> None:
    """10,000 px sections: a simulated stem enlarged, and one paved with over a million open cells."""
    stem = simulate_stem(116, kind="thin", n_rings=20, size_px=10_000)
    stem.save(folder / "enlarged.jpg")
    paved = np.tile(simulate_wood(1, size_px=2000, um_per_px=1.5).image, (5, 5, 1))
    radii_px = np.repeat(np.linspace(200, 4900, 21)[:, None], 720, axis=1)
    rings = Rings.from_radii((5000, 5000), radii_px, shape=(10_000, 10_000))
    replace(stem, image=paved, rings=rings).save(folder / "paved.jpg")


def speed() -> None:
    """The threshold search, the table, the explorer and whole sections."""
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
    explorer, waits = explore_cells(image, um_per_px=2), []
    for name, values in {"threshold": range(5, 255, 10), "step": range(1, 10)}.items():
        for value in values:
            start = time.perf_counter()
            explorer.controls[name].value = value
            waits.append(1000 * (time.perf_counter() - start))
    print(f"Explorer: median {np.median(waits):.0f} ms, slowest {max(waits):.0f} ms")


def sections() -> None:
    """Whole sections from file to tables, each in a process of its own."""
    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write_sections, Path(folder)).result()
        for path in sorted(Path(folder).glob("*.rings.json")):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", MEASURED, path, folder], check=True)
            print(f"  {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    for part in (sections, lumina, vessels, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
