"""Seconds for `evaluate` on a 3700 px pair with 30 rings, from Python and the command line."""

import subprocess
import sys
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from inbdr_nb import Rings, evaluate
from inbdr_nb.data.sim.growth import grow, waves

if __name__ == "__main__":
    rng, shape = np.random.default_rng(0), (3700, 3700)
    growth = grow(rng, 3700, 30, shrub=True)
    radii_px = np.maximum.accumulate(growth.radii_px + 3 * waves(rng, 31, lobes=20))
    found = Rings.from_radii(growth.centre, radii_px, shape=shape, sigma_px=np.full((30, 720), 3))
    truth = Rings.from_radii(growth.centre, growth.radii_px, shape=shape)
    traced = Rings.from_labels(truth.labels())
    with TemporaryDirectory() as folder:
        files = Path(folder) / "found.json", Path(folder) / "truth.json"
        found.save(files[0])
        truth.save(files[1])
        command = [Path(sys.executable).with_name("inbdr"), "evaluate", *files]
        jobs = {
            "evaluate, outlines": lambda: evaluate(found, truth),
            "evaluate, truth traced from a label map": lambda: evaluate(found, traced),
            "inbdr evaluate, from a cold start": lambda: subprocess.check_output(command),
        }
        for name, job in jobs.items():
            print(f"{name:40} {np.median(timeit.repeat(job, number=1, repeat=5)):.2f} s")
