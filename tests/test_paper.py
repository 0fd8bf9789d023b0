"""The `paper` preset against the paper's text, and its experiments in miniature."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from inbdr_nb import Rings, detect_rings, evaluate, load_model, simulate_stem
from inbdr_nb.cli import app
from inbdr_nb.model.field import make_field
from inbdr_nb.model.method import PAPER
from inbdr_nb.model.networks import make_regressor
from inbdr_nb.model.regressor import Prediction, Regressor
from inbdr_nb.model.targets import draw_targets, ideal_maps
from inbdr_nb.model.walk import walk
from inbdr_nb.model.weights import RingModel
from inbdr_nb.paper import studies
from inbdr_nb.paper.study import Study
from inbdr_nb.train.recipe import PRESETS, quick
from inbdr_nb.train.run import train_model


def test_the_regressor_is_built_as_the_paper_says():
    network = make_regressor(PAPER)
    layers = list(network.modules())
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in layers)
    assert sum(isinstance(layer, nn.InstanceNorm2d) for layer in layers) > 30
    assert all(layer.padding[1] == 0 for layer in layers if isinstance(layer, nn.Conv2d))
    assert [type(layer) for layer in network.pyramid.merge] == [nn.Conv2d, nn.ReLU]
    assert network.pyramid.merge[0].weight.shape == (64, 5 * 64, 1, 1)
    assert network.head.kernel_size == (1, 1)


@pytest.mark.parametrize("shift", [16, 80])
@pytest.mark.parametrize("normalised", [True, False])
def test_rolling_the_strip_rolls_the_prediction(shift, normalised):
    torch.manual_seed(shift)
    network, strip = make_regressor(replace(PAPER, normalised=normalised)), torch.randn(6, 256, 96)
    nn.init.normal_(network.head.weight)
    with torch.no_grad():
        straight, turned = (answer.boundary for answer in network([strip, strip.roll(shift, -1)]))
    assert (turned - straight.roll(shift)).abs().max() < 0.01 * (turned - straight).abs().max()


class FirstLine(Regressor):
    """Stands in for a trained network: the middle of the first line that lies clear ahead."""

    def __init__(self):
        super().__init__()
        self.unused = nn.Parameter(torch.zeros(1))

    def predict(self, strip):
        line = strip[3] > 0
        rows = ((line[1:] & ~line[:-1]).cumsum(0) == 1) & line[1:]
        distance = (rows * torch.arange(1, 256)[:, None]).sum(0) / rows.sum(0)
        return Prediction(2 * distance / 256 - 1, torch.full_like(distance, 0.1), strip[0, :0])


class Perfect(nn.Conv2d):
    """Stands in for a trained UNet on a picture reduced by 4."""

    def forward(self, rgb):
        outlines = [(outline + 0.5) / 4 - 0.5 for outline in self.rings.boundaries]
        masks = draw_targets((self.rings.centre + 0.5) / 4 - 0.5, outlines, rgb.shape[-1])[:3]
        return 20 * torch.from_numpy(masks)[None] - 10


@pytest.mark.parametrize("loss, sigma_per_scale", [("laplace", 2**0.5), ("gaussian", 1), ("l1", 0)])
def test_the_loop_with_perfect_networks(loss, sigma_per_scale, tmp_path):
    radii_px = np.repeat([[40.0], [160], [240], [400]], 720, axis=1)
    unet = Perfect(1, 1, 1)
    unet.rings = Rings.from_radii((500, 520), radii_px, shape=(1024, 1024))
    model = RingModel(replace(PAPER, loss=loss), unet, FirstLine(), {})
    rings = detect_rings(np.zeros((1024, 1024), np.uint8), model=model)
    scores = evaluate(rings, unet.rings)
    assert scores["count_error"] == 0 and scores["MAE"] < 1
    if sigma_per_scale:  # sigma = sqrt(2) b P / 2, and P is 1.5 times the ring's 160 px.
        assert rings.sigma_px[2] == pytest.approx(sigma_per_scale * 0.1 * 240 / 2, rel=0.05)
    else:
        assert rings.sigma_px == (None,) * 3
    rings.save(tmp_path / "a.json")
    assert len(rings.table()) == 3


def test_the_loop_stops_at_100_rings(circles):
    class Stuck(FirstLine):
        def predict(self, strip):
            return Prediction(*-torch.ones(2, strip.shape[2]), strip[0, :0])

    maps = ideal_maps(np.zeros((130, 130, 3), np.uint8), circles)
    radii, _ = walk(Stuck(), make_field(maps, circles.centre, PAPER), np.full(50, 8.0))
    assert len(radii) == 101


@pytest.mark.parametrize("preset", ["paper", "inbd"])
def test_the_full_size_networks_train_save_and_load(preset, tmp_path):
    short = {"unet_epochs": 1, "regressor_epochs": 1, "n_crops": 8, "crop_px": 64, "n_starts": 1}
    recipe = quick(PRESETS[preset]).changed(**short, n_stems=2, pretrained=False)
    model = train_model(tmp_path, recipe=recipe, device="cpu")
    assert load_model(tmp_path).method == model.method == PRESETS[preset].method
    assert all(weights.isfinite().all() for weights in model.parameters())


def test_a_whole_study_from_the_command_line(tmp_path, monkeypatch):
    def tiny_study(folder, pretrained):
        sections = [s for n in (1, 2) for s in studies.simulate_shrubs(folder, n, 1, 1)]
        short = {"unet_epochs": 1, "regressor_epochs": 1, "n_starts": 1, "crop_px": 64}
        tiny = studies.SMALL | short | {"reduction": 8, "clear_px": 30.0, "pretrained": pretrained}
        tiny |= dict.fromkeys(["encoder", "strip_encoder"], "mobilenetv3_small_050")
        return Study(sections, *(PRESETS[name].changed(**tiny) for name in ("paper", "inbd")))

    monkeypatch.setattr(studies, "small_study", tiny_study)
    words = ["evaluate", "--paper", "small", "--out", str(tmp_path), "--seeds", "1"]
    first = CliRunner().invoke(app, [*words, "--random-weights"], catch_exceptions=False)
    assert first.exit_code == 0, first.output
    sizes = [len(pd.read_csv(path)) for path in sorted(tmp_path.glob("table_*.csv"))]
    assert sizes == [2 * 5, 2 * 2, 2 * 3, 2 * 3, 2 * 2]
    assert len(list(tmp_path.glob("figure_*.png"))) == 5
    again = CliRunner().invoke(app, [*words, "--random-weights"])
    assert "Seed 0" not in again.output and again.output in first.output
    assert "choose a new folder" in CliRunner().invoke(app, words).output


def test_stems_of_a_species_are_more_alike_than_those_of_two():
    def colour(seed, species):
        stem = simulate_stem(seed, kind="thin", size_px=200, species=species)
        return np.median(stem.image[stem.rings.labels() > 1], axis=0)

    colours = np.array([[colour(seed, species) for seed in range(4)] for species in range(4)])
    assert colours.std(axis=1).mean() < 0.6 * colours.std(axis=0).mean()
