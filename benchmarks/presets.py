"""The `paper` and `inbd` presets as if they were trained, for speed.py.

Their networks have random weights, which cost the same time as trained ones. Each is run, and its
answer is then replaced by the true one, so that the walk takes as many steps as it should.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from timing import outlines

from inbdr_nb import detect_rings, load_rings
from inbdr_nb.data.outlines import centroid
from inbdr_nb.model.method import INBD, PAPER
from inbdr_nb.model.networks import make_regressor, make_unet
from inbdr_nb.model.targets import draw_targets
from inbdr_nb.model.weights import RingModel, choose_device, place


def steered(preset: str, image: Path) -> Callable[[], object]:
    """A job that goes from the file to the label map."""
    method, truth = {"paper": PAPER, "inbd": INBD}[preset], load_rings(outlines(image))
    truth = replace(truth, centre=centroid(truth.boundaries[0]))  # Where the walk will begin
    model = RingModel(method, make_unet(method), make_regressor(method), {})
    side_px, small = -(-truth.shape[0] // 128) * 32, [line / 4 for line in truth.boundaries]
    maps = torch.from_numpy(draw_targets(truth.centre / 4, small, side_px)[None, :3]).logit(0.01)
    place(model, choose_device()).unet.register_forward_hook(lambda *_: maps)

    def job() -> None:
        lines = [(radii / 4, np.ones(720)) for radii in truth.radii()[1:]]
        with patch("inbdr_nb.model.walk.to_boundary", side_effect=lines):
            rings = detect_rings(image, model=model)
        assert rings.labels().any() and len(truth) - len(rings) <= 2, len(rings)

    return job
