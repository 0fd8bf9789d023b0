"""The pith of very eccentric simulated stems: python benchmarks/piths.py"""

import numpy as np

from inbdr_nb import NoStemError, detect_rings, evaluate
from inbdr_nb.explore.grow import grow_stem

if __name__ == "__main__":
    for eccentricity in (0.5, 1, 1.5):
        shares, scores, n_found = [], [], 0
        for seed in range(20):
            traits = {"eccentricity": eccentricity, "wedging": 0.4, "size_px": 1200}
            stem = grow_stem(seed=seed, species=seed, n_rings=12, **traits)
            edge = stem.rings.radii()[-1]
            shares.append(edge.min() / edge.max())
            try:
                rings = detect_rings(stem.image)
            except NoStemError:
                scores.append(0)
                continue
            n_found += np.hypot(*(rings.centre - stem.rings.centre)) < 0.02 * 1200
            scores.append(evaluate(rings, stem.rings)["mAR"])
        print(
            f"Shortest radius {np.mean(shares):.2f} of the longest: {n_found} of 20 piths found, "
            f"{scores.count(0)} refused, mAR {np.mean(scores):.2f}"
        )
