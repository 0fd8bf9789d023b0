"""How far detected widths are from true ones, in their own standard deviations.

The stems are simulated, unless files of outlines with their images are given."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from inbdr_nb import Rings, detect_rings, load_rings, simulate_stem
from inbdr_nb.measure.series import radii_table


def errors(truth: Rings) -> Iterator[pd.DataFrame]:
    """Of the rings whose two boundaries were both found: within a third of a ring of the truth."""
    found = detect_rings(truth.image)
    truth = Rings(found.centre, truth.boundaries, truth.shape, truth.sigma_px)
    ours, true = found.radii(), truth.radii()
    apart = np.abs(ours[:, None] - true).mean(axis=2)
    nearest, room = apart.argmin(axis=1), np.gradient(true.mean(axis=1))
    near = apart.min(axis=1) < room[nearest] / 3
    rings = np.flatnonzero(near[1:] & near[:-1] & (np.diff(nearest) == 1)) + 1
    pairs = {
        name: (found.table(), truth.table(), name)
        for name in ("width", "mean_width", "min_width", "max_width")
    }
    pairs["along a radius"] = radii_table(found), radii_table(truth), "width"
    for title, (table, reference, name) in pairs.items():
        table, reference = (
            table[table.ring.isin(rings)],
            reference[reference.ring.isin(nearest[rings])],
        )
        error = np.abs(table[f"{name}_px"].to_numpy() - reference[f"{name}_px"].to_numpy())
        yield pd.DataFrame(
            {"of": title, "px": error, "sds": error / table[f"{name}_sd_px"]}
        ).dropna()


if __name__ == "__main__":
    simulated = (simulate_stem(seed).rings for seed in range(700_000, 700_040))
    truths = map(load_rings, sys.argv[1:]) if sys.argv[1:] else simulated
    table = pd.concat([part for truth in truths for part in errors(truth)])
    table = table.assign(within_1=table.sds < 1, within_2=table.sds < 2).groupby("of", sort=False)
    scores = (
        table[["within_1", "within_2"]].mean().assign(median_px=table.px.median(), n=table.size())
    )
    print(scores.round(2).to_string())
