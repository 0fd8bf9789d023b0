"""The shipped model on real wood, judged by a scorer that shares no code with the package."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from inbdr_nb import load_rings
from inbdr_nb.batch import segment_files


@pytest.fixture(scope="module")
def results(real, tmp_path_factory):
    out = tmp_path_factory.mktemp("real")
    assert all(outcome.rings for outcome in segment_files([real / "sections"], out))
    return out


def test_scores(real, results):
    printed = subprocess.check_output([sys.executable, real / "score.py", results], text=True)
    scores = json.loads(printed.splitlines()[-1])
    assert scores["disc_mAR"] >= 0.8
    assert scores["disc_count_within_1"] >= 0.85
    assert scores["pith_found"] >= 0.9
    assert scores["thin_mAR"] >= 0.6
    assert 0.85 <= scores["disc_cover90"] <= 0.95


@pytest.mark.parametrize("name, n_rings", [("shrub_miscs", 14), ("shrub_willow", 11)])
def test_shrub_counts(results, name, n_rings):
    assert abs(len(load_rings(results / f"{name}.rings.json")) - n_rings) <= 1


def test_the_oaks_are_doubtful_and_the_pines_are_not(results):
    table = pd.read_csv(results / "rings.summary.csv", index_col="section")
    assert table.doubtful.filter(like="oak").all()
    assert table.doubtful.filter(like="pine").mean() <= 0.15
    assert not load_rings(results / "oak_OF283.rings.json").measurable()[-1, 360]  # Its sawn side
