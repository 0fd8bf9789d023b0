"""The shipped model's scores on 90 simulated stems that it was not trained on."""

import pandas as pd

from inbdr_nb import NoStemError, detect_rings, evaluate, simulate_stem
from inbdr_nb.data.sim.stem import KINDS
from inbdr_nb.measure.scoring import no_rings


def score(seed: int, kind: str) -> dict[str, float | str]:
    stem = simulate_stem(seed, kind=kind)
    try:
        rings = detect_rings(stem.image)
    except NoStemError:
        rings = no_rings(stem.rings)
    scores = evaluate(rings, stem.rings)
    counts = {"within 1": abs(scores["count_error"]) <= 1, "refused": not rings}
    return {"kind": kind, **scores, **counts}


if __name__ == "__main__":
    rows = [score(seed, kind) for kind in KINDS for seed in range(3000, 3030)]
    print(pd.DataFrame(rows).groupby("kind", sort=False).mean().round(2).to_string())
