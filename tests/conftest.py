from pathlib import Path

import numpy as np
import pytest

from inbdr_nb import Rings, simulate_stem


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache."""
    monkeypatch.setenv("INBDR_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def stem():
    """A clear disc that the shipped model has not seen."""
    return simulate_stem(2031, kind="conifer", size_px=600, n_rings=8)


@pytest.fixture
def circles():
    """A pith and three rings, each boundary with a sigma of 1 px."""
    radii_px = np.repeat([[8.0], [20], [35], [50]], 180, axis=1)
    return Rings.from_radii((60, 55), radii_px, shape=(110, 130), sigma_px=np.ones((3, 180)))


@pytest.fixture(scope="session")
def real():
    """The folder of real sections, which are other people's and not in this repository."""
    folder = Path(__file__).parents[2] / "shared" / "real"
    if not folder.is_dir():
        pytest.skip("the real sections are absent")
    return folder
