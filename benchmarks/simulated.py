"""The shipped model's scores on 120 simulated stems that it was not trained on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from inbdr_nb import NoStemError, Rings, detect_rings, evaluate, simulate_stem
from inbdr_nb.data.sim.stem import KINDS
from inbdr_nb.measure.metrics import ence, overlaps, point_errors
from inbdr_nb.measure.scoring import no_rings


def score(truth: Rings) -> tuple[dict[str, float], np.ndarray]:
    """One section's scores, and the error and sigma of each point."""
    assert truth.image is not None
    try:
        rings = detect_rings(truth.image)
    except NoStemError:
        rings = no_rings(truth)
    scores = evaluate(rings, truth)
    scores["within 1"] = abs(scores["count_error"]) <= 1
    scores["pith found"] = bool(rings) and (
        np.linalg.norm(rings.centre - truth.centre) < 0.02 * max(truth.shape)
    )
    scores["doubtful"] = not rings or rings.summary().doubtful
    return scores, point_errors(rings, truth, overlaps(rings, truth))


def report(groups: dict[str, Iterable[Rings]]) -> None:
    """Mean scores per group, and over all groups for the sections that are doubtful or not."""
    tables, pooled = {}, {}
    for name, truths in groups.items():
        scores, points = zip(*map(score, truths), strict=True)
        tables[name], pooled[name] = pd.DataFrame(scores), ence(*np.hstack(points))
    table = pd.concat(tables).drop(columns=["SQ", "RQ", "ARAND"]).astype(float)
    means = table.groupby(level=0, sort=False).mean().assign(**{"pooled ENCE": pd.Series(pooled)})
    by_doubt = table.groupby("doubtful").agg({"mAR": ["size", "mean"], "within 1": "mean"})
    print(f"{means.round(2).to_string()}\n\n{by_doubt.round(2).to_string()}")


def stems(kind: str) -> Iterable[Rings]:
    return (simulate_stem(seed, kind=kind).rings for seed in range(500_000, 500_030))


if __name__ == "__main__":
    report({kind: stems(kind) for kind in KINDS})
