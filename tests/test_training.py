import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from inbdr_nb import load_model
from inbdr_nb.data.sim.stem import simulate_folder
from inbdr_nb.train.crops import prepare
from inbdr_nb.train.fitting import Checkpoint
from inbdr_nb.train.recipe import QUICK, train_model
from inbdr_nb.train.regression import as_lists
from inbdr_nb.train.unrolling import Strips, cache_section


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_build_strips_from_updated_boundaries(start_method, tmp_path):
    if start_method not in torch.multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {start_method}")
    example = prepare(*simulate_folder(tmp_path, [21], size_px=256), tmp_path)
    section = cache_section(
        load_model().unet, example, tmp_path / "a.npy", np.random.default_rng(0)
    )
    strips = Strips([section], 1, n_steps=3, seed=0)
    loader = DataLoader(
        strips, 3, collate_fn=as_lists, num_workers=1, multiprocessing_context=start_method
    )
    for epoch, radius in ((1, 111.0), (2, 222.0)):
        strips.epoch, strips.walks = epoch, dict.fromkeys(range(3), torch.full((96,), radius))
        ((_, targets),) = loader
        bases = [target.grid.base_px.mean() for target in targets if target.step]
        assert bases == pytest.approx([radius] * 2, rel=0.03)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return train_model(tmp_path_factory.mktemp("whole"), recipe=QUICK, device="cpu")


@pytest.mark.parametrize("stage", ["unet.pt", "regressor.pt"])
def test_interrupted_training_ends_with_the_same_weights(
    stage, uninterrupted, tmp_path, monkeypatch
):
    def interrupt(self):
        if self.file.name == stage and self.learn.epoch == 1 and self.learn.iter == 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "before_batch", interrupt, raising=False)
        train_model(tmp_path, recipe=QUICK, device="cpu")
    assert torch.load(tmp_path / "work" / stage)["n_done"] == 1
    assert train_model(tmp_path, recipe=QUICK, device="cpu").name == uninterrupted.name
