"""How many taps a scripted user needs to correct a section, led by the doubts or at random."""

import numpy as np
from numpy.typing import NDArray

from inbdr_nb import Rings
from inbdr_nb.data.outlines import outline_of
from inbdr_nb.edit.lines import at, lines_of, radii_in
from inbdr_nb.edit.marks import delete_ring
from inbdr_nb.edit.moves import add_ring, pull
from inbdr_nb.edit.wood import Wood


def pair_up(rings: Rings, true_px: NDArray) -> dict[int, int]:
    """Which true boundary each found one is meant to be: the likest pairing that keeps their order."""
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
