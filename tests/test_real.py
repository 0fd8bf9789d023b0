"""The shipped model on real wood, judged by a scorer that shares no code with the package."""

import json
import subprocess
import sys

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
    assert scores["disc_mAR"] >= 0.65
    assert scores["disc_count_within_1"] >= 0.75
    assert scores["pith_found"] >= 0.8


@pytest.mark.parametrize("name, n_rings", [("shrub_miscs", 14), ("shrub_willow", 11)])
def test_shrub_counts(results, name, n_rings):
    assert abs(len(load_rings(results / f"{name}.rings.json")) - n_rings) <= 3
