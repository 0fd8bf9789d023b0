"""The shipped model on a fixed set of 24 hard, simulated dwarf shrubs, in the manner of MiSCS.

They have 3000 to 10,000 px and 5 to 60 rings. The narrow rings are two or three cells wide, many
wedge out, the stems are strongly eccentric, and some piths are torn out. The pictures are kept in
runs/hard. The digest that is printed changes if the simulator ever changes the outlines.
"""

import hashlib
from pathlib import Path

import numpy as np
from simulated import report

from inbdr_nb import load_rings, simulate_stem

FOLDER = Path(__file__).parents[1] / "runs" / "hard"
SIZES_PX = np.geomspace(3000, 10_000, 24).round().astype(int)
N_RINGS = np.geomspace(5, 60, 24).round().astype(int)[np.arange(24) * 7 % 24]


def hard_stem(index: int) -> Path:
    image = FOLDER / f"dwarf_{index:02}.jpg"
    if not image.with_suffix(".rings.json").exists():
        options = {"size_px": int(SIZES_PX[index]), "n_rings": int(N_RINGS[index])}
        simulate_stem(1_000_000 + index, kind="dwarf", **options).save(image)
    return image


if __name__ == "__main__":
    truths = [load_rings(hard_stem(index).with_suffix(".rings.json")) for index in range(24)]
    digest = hashlib.sha256("".join(truth.fingerprint() for truth in truths).encode())
    print(f"Set {digest.hexdigest()[:8]}")
    report({"all": truths})
