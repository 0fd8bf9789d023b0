"""What `retrain` gains and costs: python benchmarks/retraining.py [REAL_FOLDER]

Three simulated sections of a banded species are learned from. With the folder of real sections,
one pine is learned from too, and the model is checked on the other.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from inbdr_nb import detect_rings, evaluate, load_model, load_rings, retrain
from inbdr_nb.data.sim.stem import Stem
from inbdr_nb.explore.grow import grow_stem
from inbdr_nb.train.retrain import Retrained


def individual(seed: int, n_bands: int = 1) -> Stem:
    """A section of species 7."""
    return grow_stem(seed=seed, species=7, n_bands=n_bands, n_rings=8 + seed % 7, size_px=1400)


def timed_retrain(folder: Path, held_out: str) -> Retrained:
    """Retrain, and print the result and the time."""
    start = time.perf_counter()
    result = retrain(folder, folder / "model", held_out=held_out)
    print(f"{result}\n{time.perf_counter() - start:.0f} s\n")
    return result


def simulated(folder: Path) -> None:
    """The banded species, and how ten more of it, and ten without bands, fare."""
    for seed in range(4):
        individual(seed).save(folder / f"banded_{seed}.jpg")
    models = load_model(), load_model(timed_retrain(folder, "banded_3").folder)
    for n_bands in (1, 0):
        stems = [individual(seed, n_bands) for seed in range(10, 20)]
        before, after = (
            np.mean([evaluate(detect_rings(s.image, model=m), s.rings)["mAR"] for s in stems])
            for m in models
        )
        print(f"Ten more with {n_bands} bands: mAR {before:.2f} before, {after:.2f} after\n")


def pines(folder: Path, real: Path) -> None:
    """From one real pine to the other."""
    for name in ("pine_C11C", "pine_C17C"):
        (image,) = (real / "sections").glob(f"{name}.*")
        rings = load_rings(real / "outlines" / f"{name}.json").with_image(image)
        rings.save(folder / f"{name}.rings.json")
    timed_retrain(folder, "pine_C17C")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        simulated(Path(scratch) / "simulated")
        if len(sys.argv) > 1:
            pines(Path(scratch) / "pines", Path(sys.argv[1]))
