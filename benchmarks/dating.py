"""How often a removed or an added boundary is found by dating, and how often a sound series is not
left alone. Give files of real outlines, of one last year, to try them instead."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inbdr_nb import Rings, load_rings
from inbdr_nb.data.sim.growth import remember
from inbdr_nb.measure.dating import compare, in_words, likeliest_mistakes
from inbdr_nb.measure.series import series_table

N_TRIALS = 300


def site(rng: np.random.Generator, n_years: int, noise: float) -> pd.DataFrame:
    """Four series that share their weather, each with its own trend, response and noise."""
    weather = 0.35 * remember(rng.standard_normal((n_years, 1)), 0.3) * rng.uniform(0.7, 1.3, 4)
    trend = -np.linspace(0, 1, n_years)[:, None] * rng.uniform(-0.5, 1.5, 4)
    own = noise * remember(rng.standard_normal((n_years, 4)), 0.3)
    own[0] += np.log(rng.uniform(0.3, 1, 4))  # The first ring is part of a season's growth.
    return pd.DataFrame(100 * np.exp(weather + trend + own), range(2025 - n_years, 2025))


def dated(widths: list[float]) -> pd.Series:
    return pd.Series(widths, range(2025 - len(widths), 2025))


def trial(kind: str, ring: int, series: pd.Series, reference: pd.DataFrame) -> dict[str, object]:
    """Whether anything is suggested, and whether it is the mistake that was made."""
    ranked = likeliest_mistakes(series, reference)
    best, said = ranked[ranked.kind != "none"].iloc[0], bool(in_words(ranked))
    off = abs(best.ring - ring) if best.kind == kind else np.inf
    right = {
        "likeliest": off == 0,
        "within one": off <= 1,
        "said and within one": said and off <= 1,
    }
    return {"mistake": kind, "said": said} | (right if kind != "none" else {})


def simulated(n_years: int, noise: float) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng([n_years, int(100 * noise)])
    for _ in range(N_TRIALS):
        table, stranger = site(rng, n_years, noise), site(rng, n_years, noise)[0]
        series = table.pop(0)
        w, at, share = series.tolist(), rng.integers(n_years - 1), rng.uniform(0.2, 0.8)
        yield trial("none", 0, series, table) | {"r": compare(series, table).r}
        yield trial("missing", at + 1, dated([*w[:at], w[at] + w[at + 1], *w[at + 2 :]]), table)
        yield trial("missing", at + 1, dated(w[:at] + w[at + 1 :]), table) | {"mistake": "absent"}
        split = [*w[:at], share * w[at], (1 - share) * w[at], *w[at + 1 :]]
        yield trial("false", at + 1, dated(split), table)
        chance = {"mistake": "unrelated", "p < 0.05": compare(stranger, table).p < 0.05}
        yield trial("none", 0, stranger, table) | chance


def real(sections: dict[str, Rings]) -> Iterator[dict[str, object]]:
    """Every boundary but the last is removed in turn."""
    table = series_table(sections, last_year=2024)
    for name, rings in sections.items():
        others = table.drop(columns=name)
        yield trial("none", 0, table[name], others) | {"r": compare(table[name], others).r}
        for ring in range(1, len(rings)):
            kept = rings.boundaries[:ring] + rings.boundaries[ring + 1 :]
            fewer = replace(rings, boundaries=kept, sigma_px=(None,) * (len(kept) - 1))
            yield trial("missing", ring, series_table([fewer], last_year=2024).squeeze(), others)


def show(title: str, rows: Iterator[dict[str, object]]) -> None:
    groups = pd.DataFrame(rows).set_index("mistake").astype(float).groupby(level=0, sort=False)
    print(f"\n{title}\n{groups.mean().assign(n=groups.size()).round(2).to_string(na_rep='')}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        show("Real", real({name: load_rings(Path(name)) for name in sys.argv[1:]}))
    else:
        for noise in (0.15, 0.35):
            for n_years in (10, 20, 40):
                show(f"{n_years} years, noise {noise}", simulated(n_years, noise))
