"""Fit the weights in `model/judging` to the shipped model, and check the ones that are there.

The stems are simulated, with seeds that neither training nor the other benchmarks use.
"""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import expit, log_expit

from inbdr_nb import load_model, simulate_stem
from inbdr_nb.data.images import read_picture
from inbdr_nb.data.outlines import radii_of
from inbdr_nb.model import detect, judging
from inbdr_nb.model.pruning import prune
from inbdr_nb.model.walk import walk
from inbdr_nb.model.weights import RingModel


def outcomes(found_px: np.ndarray, true_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per found ring: whether its boundary is a true one, and whether it holds one not found."""
    apart = np.abs(found_px[1:, None, ::4] - true_px[1:, ::4]).mean(axis=2)
    widths = np.diff(true_px.mean(axis=1))
    allowed = (widths + np.r_[widths[1:], widths[-1]]) / 2
    found, true = linear_sum_assignment(np.minimum(apart / allowed, 1))
    near = apart[found, true] < allowed[true]
    lost = np.delete(true_px[1:].mean(axis=1), true[near])
    holders = np.searchsorted(found_px[1:-1].mean(axis=1), lost)
    rings = np.arange(len(apart))
    return np.isin(rings, found[near]), np.isin(rings, holders)


def examples(model: RingModel, seed: int) -> list[np.ndarray] | None:
    """The signs and the outcomes of one stem's rings."""
    stem = simulate_stem(seed, size_px=(800, 1200, 1800)[seed % 3])
    picture = read_picture(stem.image)
    seen = detect.look(model, picture, None)
    if not seen or not (start := detect.start_of(model, seen[1], None)):
        return None
    ground = detect.ground_for(model, picture, *seen, start, drawn=False)
    rows, sigmas = prune(ground.field, *walk(model.regressor, ground.field, ground.pith_px))
    if not len(sigmas):
        return None
    found = np.array([radii_of(line, stem.rings.centre, 720) for line in ground.to_full(rows)])
    signs = judging.boundary_signs(ground.field, rows, sigmas)
    return [signs, judging.ring_signs(ground.field, rows), *outcomes(found, stem.rings.radii())]


def check(name: str, signs: np.ndarray, outcome: np.ndarray, weights: tuple[float, ...]) -> None:
    inputs, side = np.c_[signs, np.ones(len(signs))], 2 * outcome - 1
    best = minimize(lambda w: -log_expit(side * (inputs @ w)).mean(), np.zeros(len(weights))).x
    table = pd.DataFrame({"claimed": expit(inputs @ weights), "seen": outcome})
    bins = table.groupby(pd.cut(table.claimed, [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1]), observed=True)
    print(f"{name}: now {weights}, best {best.round(2).tolist()}")
    print(bins.mean().assign(rings=bins.size()).round(2).to_string())


if __name__ == "__main__":
    shipped = load_model()
    stems = filter(None, (examples(shipped, seed) for seed in range(600_000, 600_120)))
    boundary_signs, ring_signs, true, missed = map(np.concatenate, zip(*stems, strict=True))
    check("TRUE_WEIGHTS", boundary_signs, true, judging.TRUE_WEIGHTS)
    check("MISSED_WEIGHTS", ring_signs, missed, judging.MISSED_WEIGHTS)
