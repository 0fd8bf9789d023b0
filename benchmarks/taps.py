"""How many taps correct a section: python benchmarks/taps.py [REAL_FOLDER]

A scripted user, who sees the truth, makes one tap at each place that it is sent to: by the doubts,
or at random. It stops at an mAR of 0.9. Sections that are detected that well are passed over.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inbdr_nb import Rings, detect_rings, load_rings, simulate_stem
from inbdr_nb.data.outlines import N_RAYS, outline_of
from inbdr_nb.edit.again import set_pith
from inbdr_nb.edit.doubts import worst_place
from inbdr_nb.edit.lines import RAYS, at, lines_of, radii_in
from inbdr_nb.edit.marks import delete_ring
from inbdr_nb.edit.moves import add_ring, pull
from inbdr_nb.edit.wood import Wood, read_wood
from inbdr_nb.measure.metrics import instance_scores, overlaps

GOAL, MAX_TAPS = 0.9, 150


def pair_up(rings: Rings, true_px: NDArray) -> dict[int, int]:
    """Which true boundary each found one is meant to be: the best pairing that keeps the order."""
    lines, last = lines_of(rings), len(true_px) - 1
    tolerance = 0.3 * np.gradient(true_px.mean(axis=1))[:, None] + 0.5
    likeness = np.array(
        [np.exp(-np.abs(true_px - x.radii_px)[:, ::8] / tolerance).mean(axis=1) for x in lines]
    )
    for found, line in enumerate(lines):
        for angle, radius in line.pins:
            likeness[found] += np.abs(at(true_px, angle) - radius) < 0.1
    likeness[0, 0] = likeness[-1, last] = 1000
    best = np.zeros((len(lines) + 1, last + 2))
    for found, true in np.ndindex(likeness.shape):
        options = (
            best[found, true] + likeness[found, true],
            best[found, true + 1],
            best[found + 1, true],
        )
        best[found + 1, true + 1] = max(options)
    pairs, found, true = {}, len(lines), last + 1
    while found and true:
        if best[found, true] == best[found - 1, true]:
            found -= 1
        elif best[found, true] == best[found, true - 1]:
            true -= 1
        else:
            found, true = found - 1, true - 1
            pairs[found] = true
    return pairs


def tap(rings: Rings, wood: Wood, true_px: NDArray, ring: int, ray: int) -> Rings:
    """What someone who sees the truth does at one place, with one tap."""
    pairs, radii = pair_up(rings, true_px), radii_in(rings)[:, ray]
    points = outline_of(rings.centre, true_px)[:, ray]
    if ring not in pairs:
        return delete_ring(rings, ring)
    for true in range(pairs.get(ring - 1, pairs[ring]) + 1, pairs[ring]):
        if radii[ring - 1] + 1 < true_px[true, ray] < radii[ring] - 1:
            return add_ring(rings, wood, points[true])
    return pull(rings, wood, points[pairs[ring]], ring=ring)


def correct(rings: Rings, truth: Rings, rng: np.random.Generator | None) -> list[float]:
    """The mAR after each tap. With a generator, the places are drawn by lot."""
    wood, scores = read_wood(rings), []
    while True:
        scores.append(instance_scores(overlaps(rings, truth))["mAR"])
        if scores[-1] >= GOAL or len(scores) > MAX_TAPS:
            return scores
        if rng is None:
            place = worst_place(rings)
            ring, ray = place.ring, round(place.angle_rad / RAYS[1])
        else:
            ring, ray = int(rng.integers(len(rings) + 1)), int(rng.integers(N_RAYS))
        true_px = replace(truth, centre=rings.centre).radii(N_RAYS)
        if ring == 0 and not true_px[0].all():  # The centre is not even in the pith.
            rings, wood = set_pith(rings, truth.centre)
        else:
            rings = tap(rings, wood, true_px, ring, ray)


def sections(real: Path | None) -> Iterator[tuple[str, Rings]]:
    """True rings with their images: 24 simulated stems taken as they come, and the real pines."""
    for seed in range(8200, 8224):
        kind = ("thin", "dwarf", "conifer")[seed % 3]
        yield (
            f"{kind} {seed}",
            simulate_stem(seed, kind=kind, n_rings=8 + seed % 17, size_px=1800).rings,
        )
    for file in sorted(real.glob("outlines/pine_*.json")) if real else ():
        (image,) = real.glob(f"sections/{file.stem}.*")
        yield file.stem, load_rings(file).with_image(image)


if __name__ == "__main__":
    rows = {}
    for name, truth in sections(Path(sys.argv[1]) if len(sys.argv) > 1 else None):
        found = detect_rings(truth.image)
        led = correct(found, truth, None)
        if len(led) > 1:
            blind = correct(found, truth, np.random.default_rng(0))
            rows[name] = {"mAR": led[0], "led": len(led) - 1, "random": len(blind) - 1}
            rows[name] |= {"led_mAR": led[-1], "random_mAR": blind[-1]}
            print(name, {key: round(value, 2) for key, value in rows[name].items()}, flush=True)
    table = pd.DataFrame(rows).T
    table = table[~table.index.str.startswith("pine")]
    reached = table[["led_mAR", "random_mAR"]] >= GOAL
    print(f"\nOf {len(table)} simulated sections, reached within {MAX_TAPS} taps:\n{reached.sum()}")
    print(table.agg(["median", "mean"]).round(2))
    print(
        f"Where the doubts led there:\n{table[reached['led_mAR']].agg(['median', 'sum']).round(2)}"
    )
