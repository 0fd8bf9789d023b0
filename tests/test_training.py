import copy
import os
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import timm
import torch
from fastai.callback.core import Callback
from torch.utils.data import DataLoader

import inbdr_nb
from inbdr_nb import load_model
from inbdr_nb.data.sim.stem import simulate_folder
from inbdr_nb.model.method import PAPER, Method
from inbdr_nb.model.networks import make_regressor, make_unet
from inbdr_nb.train.crops import Crops, prepare
from inbdr_nb.train.fitting import Checkpoint
from inbdr_nb.train.hardware import HalfPrecision
from inbdr_nb.train.recipe import PRESETS, Recipe, quick
from inbdr_nb.train.regression import regression_learner
from inbdr_nb.train.run import method_from, train_model
from inbdr_nb.train.starts import cache_section, with_drafts
from inbdr_nb.train.unrolling import Strips, as_lists

QUICK = quick(Recipe(pretrained=False))
# The paper's steps, with networks small enough to train in a test.
TINY = {
    "reduction": 2,
    "encoder": "mobilenetv3_small_050",
    "strip_encoder": "mobilenetv3_small_050",
    "unet_widths": (8,) * 5,
    "n_samples": 32,
    "jolt_px": 1,
    "pretrained": False,
}
RECIPES = {
    "default": QUICK,
    "checked": QUICK.changed(sheet_widths=(), walk="checked"),
    "paper": quick(PRESETS["paper"].changed(**TINY, regressor_widths=(8, 8))),
    "inbd": quick(PRESETS["inbd"].changed(**TINY, regressor_widths=(8,) * 5)),
}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stem")
    (section,) = simulate_folder(folder, [21], kind="conifer", size_px=320)
    return prepare(section, folder, Method(reduction=1))


def cached(example, recipe, folder):
    rng, model = np.random.default_rng(0), load_model()
    unet = model.sheet_unet if recipe.method.sheet_widths else model.unet
    section = cache_section(unet, example, folder / "maps.npy", rng, recipe)
    return [with_drafts(section, recipe.method)]


@pytest.mark.parametrize("start_method, preset", [("fork", "checked"), ("spawn", "paper")])
def test_workers_build_strips_from_updated_boundaries(start_method, preset, example, tmp_path):
    if start_method not in torch.multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {start_method}")
    recipe = RECIPES[preset].changed(n_starts=1, target="ahead")
    strips = Strips(cached(example, recipe, tmp_path), recipe)
    loader = DataLoader(
        strips, 3, collate_fn=as_lists, num_workers=1, multiprocessing_context=start_method
    )
    for epoch, radius in ((1, 55.0), (2, 111.0)):
        strips.epoch, strips.walks = epoch, dict.fromkeys(range(3), torch.full((96,), radius))
        ((_, targets),) = loader
        bases = [target.grid.base_px.mean() for target in targets if target.step]
        assert bases == pytest.approx([radius] * 2, rel=0.03)


def test_spawned_workers_cut_the_same_crops(example):
    crops = Crops([example], 2, QUICK)
    ((rgb, _),) = DataLoader(crops, 2, num_workers=1, multiprocessing_context="spawn")
    assert torch.equal(rgb[1], crops[1][0])


UNGUARDED = """
from inbdr_nb.train.fitting import Loader
from inbdr_nb.train.hardware import in_workers

print(*in_workers(abs, [-1, -2], 1), *(int(n) for n in Loader([3, 4], num_workers=1)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a script needs its guard")
def test_a_script_on_linux_needs_no_main_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    assert subprocess.check_output([sys.executable, script], text=True) == "1 2 3 4\n"


class Spy(Callback):
    order = 100

    def before_fit(self):
        self.seen, self.n_updates = [], 0

    def after_pred(self):
        if self.training:
            self.seen += zip(self.yb[0], self.pred, strict=True)

    def after_step(self):
        self.n_updates += 1


def fit(recipe, sections, n_epochs, *callbacks):
    torch.manual_seed(0)
    network = make_regressor(recipe.method)
    options = {"unet": load_model().unet, "n_workers": 0}
    learn = regression_learner(network, sections, sections, recipe, **options)
    with learn.no_bar(), learn.no_logging():
        learn.fit(n_epochs, 1e-3, cbs=list(callbacks))
    return learn


def test_paper_epochs_take_every_ring_three_times_in_steps_of_eight(example, tmp_path):
    recipe, spy = RECIPES["paper"].changed(n_starts=None), Spy()
    (section,) = sections = cached(example, recipe, tmp_path)
    fit(recipe, sections, 3, spy)
    n_rings = len(section.radii_px) - 1
    assert len(spy.seen) == 8 * spy.n_updates == 3 * 8 * np.ceil(3 * n_rings / 8)
    last = {target.slot: target for target, _ in spy.seen[-len(spy.seen) // 3 :]}.values()
    assert {target.step for target in last} == {0, 1, 2}
    aimed = []
    for target in last:
        errors = [
            np.abs(target.grid.normalise(radii).clip(-1, 1) - target.boundary.numpy()).max()
            for radii in section.radii_px
        ]
        aimed += [np.flatnonzero(np.array(errors) < 1e-5)]
    assert all(sum(ring in rings for rings in aimed) >= 3 for ring in range(1, n_rings + 1))


def test_naive_walks_go_on_at_once_from_the_last_answer(example, tmp_path):
    recipe, spy = RECIPES["paper"].changed(unrolled=False, target="ahead"), Spy()
    fit(recipe, cached(example, recipe, tmp_path), 1, spy)
    assert [target.step for target, _ in spy.seen] == [0, 1, 2] * 4 and spy.n_updates == 4
    for (before, answer), (after, _) in zip(spy.seen, spy.seen[1:], strict=False):
        if after.step:
            found = before.grid.to_radii(answer.boundary.detach().numpy().clip(-1, 1))
            assert after.start_px == pytest.approx(found.clip(1))


@pytest.mark.parametrize("preset", RECIPES)
def test_lr_find_and_displays(preset, example, tmp_path):
    learn = fit(RECIPES[preset], cached(example, RECIPES[preset], tmp_path), 1)
    before = copy.deepcopy(learn.model.state_dict())
    with chdir(tmp_path), learn.no_bar():
        assert 1e-7 < learn.lr_find(num_it=25, end_lr=0.1, show_plot=False).valley < 0.1
    assert all(torch.equal(before[name], now) for name, now in learn.model.state_dict().items())
    for show, n_lines in ((learn.dls.show_batch, 1), (learn.show_results, 2)):
        show(max_n=3)
        assert [len(ax.lines) for ax in plt.gcf().axes] == [n_lines] * 3
        plt.close()


@pytest.mark.parametrize("preset", RECIPES)
def test_networks_answer_in_single_precision_under_autocast(preset):
    method = RECIPES[preset].method
    strip = torch.randn(8 if method.strip == "guided" else 6, 32, 64)
    with torch.autocast("cpu", torch.bfloat16):
        answers = [make_unet(method)(torch.rand(2, 3, 64, 64)), *make_regressor(method)([strip])[0]]
    assert {answer.dtype for answer in answers} == {torch.float32}


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_mixed_precision_callback_accepts_our_batches(example, tmp_path):
    """Without CUDA it changes no number, so it must give the plain run's weights."""
    sections = cached(example, RECIPES["paper"], tmp_path)
    plain, mixed = (fit(RECIPES["paper"], sections, 1, *cbs) for cbs in ([], [HalfPrecision()]))
    assert torch.equal(plain.model.head.weight, mixed.model.head.weight)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("preset", RECIPES)
@pytest.mark.parametrize("modern", [True, False])
def test_training_on_cuda(preset, modern, tmp_path, monkeypatch):
    """An older GPU, such as Colab's T4, has no bfloat16 and trains in float16."""
    if not modern:
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    model = train_model(tmp_path, recipe=RECIPES[preset], device="cuda")
    assert all(weights.is_cuda and weights.isfinite().all() for weights in model.parameters())


@pytest.mark.parametrize("preset", RECIPES)
def test_interrupted_training_ends_with_the_same_weights(preset, tmp_path, monkeypatch):
    def train(folder):
        return train_model(tmp_path / folder, recipe=RECIPES[preset], device="cpu")

    for stage in ("unet.pt", *["sheet.pt"] * (preset == "default"), "regressor.pt"):

        def interrupt(self, stage=stage):
            if self.file.name == stage and self.learn.epoch == 1 and self.learn.iter == 1:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Checkpoint, "before_batch", interrupt, raising=False)
            train("cut")
        assert torch.load(tmp_path / "cut" / "work" / stage)["n_done"] == 1
    assert train("cut").name == train("whole").name


def test_training_can_start_from_a_saved_model(tmp_path):
    start, folder = load_model(), Path(inbdr_nb.__file__).parent / "shipped"
    rates = dict.fromkeys(("unet_lr", "encoder_lr", "sheet_lr", "regressor_lr"), 1e-5)
    model = train_model(tmp_path, recipe=quick(Recipe(**rates)), start_from=folder)
    assert model.about["start_from"]["name"] == start.name != model.name
    for before, after in zip(start.parameters(), model.parameters(), strict=True):
        assert torch.allclose(before, after, atol=0.01)


def test_a_saved_model_takes_another_loss_but_no_other_network():
    assert method_from(PAPER, quick(Recipe()).method) == PAPER
    assert method_from(Method(loss="l1"), Recipe().changed(loss="laplace").method).loss == "laplace"
    with pytest.raises(ValueError, match="another n_samples"):
        method_from(Method(), Method(n_samples=64))


def test_missing_pretrained_weights_stop_the_run_at_once(tmp_path, monkeypatch):
    def create_model(name, pretrained, real=timm.create_model, **options):
        if pretrained and name == "mobilenetv3_small_075":
            raise FileNotFoundError("offline")
        return real(name, **options)

    monkeypatch.setattr(timm, "create_model", create_model)
    recipe = RECIPES["paper"].changed(pretrained=True, strip_encoder="mobilenetv3_small_075")
    with pytest.raises(OSError, match="mobilenetv3_small_075.*--random-weights"):
        train_model(tmp_path, recipe=recipe)
    assert not any(tmp_path.iterdir())


def test_two_processes_share_one_run(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    script = Path(__file__).with_name("two_processes.py")
    command = [sys.executable, "-m", "torch.distributed.run", *launch, script, tmp_path]
    subprocess.run(command, check=True, timeout=300, env=os.environ | {"OMP_NUM_THREADS": "1"})
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert sorted(first["slots"] + second["slots"]) == list(range(12))
    assert first["steps"] + second["steps"] == 8  # Two thirds go on from a predicted boundary.
    assert first["walks"] == second["walks"]
    assert torch.equal(first["weights"], second["weights"])
    assert first["name"] == second["name"] == load_model(tmp_path / "model").name
