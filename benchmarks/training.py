"""Strips per second when training the second stage: naive, unrolled, and the default recipe.

All runs use the same simulated 3700 px sections of 15 rings. The paper's networks have random
weights, which cost the same time as trained ones.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from inbdr_nb import load_model, simulate_stem
from inbdr_nb.data.datasets import Section, find_sections
from inbdr_nb.model.networks import make_regressor, make_unet
from inbdr_nb.model.weights import choose_device, place
from inbdr_nb.train.crops import prepare
from inbdr_nb.train.recipe import PRESETS, Recipe
from inbdr_nb.train.regression import regression_learner
from inbdr_nb.train.starts import cache_section, with_drafts

RUNS = {
    "paper, naive": PRESETS["paper"].changed(unrolled=False, n_starts=16),
    "paper, unrolled": PRESETS["paper"].changed(n_starts=16),
    "default, unrolled": Recipe(),
}


def strips_per_second(recipe: Recipe, sections: list[Section], work: Path) -> float:
    """Over one epoch. What unrolling does once beforehand, caching the maps, is not counted."""
    torch.manual_seed(0)
    method, device, rng = recipe.method, choose_device(), np.random.default_rng(0)
    unet, regressor = (place(make(method), device) for make in (make_unet, make_regressor))
    examples = [prepare(section, work, method) for section in sections]
    shipped = load_model().sheet_unet if method.sheet_widths else load_model().unet
    cached = [
        cache_section(shipped, e, work / f"{i}.npy", rng, recipe) for i, e in enumerate(examples)
    ]
    cached = [with_drafts(section, method) for section in cached]
    learn = regression_learner(regressor, cached, cached, recipe, unet=unet)
    learn.dls.valid.dataset.n_starts = 0  # Time the training alone.
    with learn.no_bar(), learn.no_logging():
        start = time.perf_counter()
        learn.fit(1)
    return len(learn.dls.train.sampler) / (time.perf_counter() - start)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for seed in range(5000, 5004):
            stem = simulate_stem(seed, kind="thin", size_px=3700, n_rings=15)
            stem.save(Path(folder) / f"{seed}.jpg")
        sections, rates = find_sections(folder), []
        for name, recipe in RUNS.items():
            rates.append(strips_per_second(recipe, sections, Path(folder) / "work"))
            print(f"{name:18} {rates[-1]:7.2f} strips/s {rates[-1] / rates[0]:7.1f} x")
