"""Sections that must not be trusted say so, and what is not measurable stays out of the table."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from inbdr_nb import Rings, detect_rings, load_rings
from inbdr_nb.batch import segment_files
from inbdr_nb.data.doubt import Verdict, stretches_of, within
from inbdr_nb.data.outlines import angles


@pytest.fixture
def judged(circles):
    verdicts = Verdict(0.99, 0.5), Verdict(0.4, 0, ((90.0, 180.0),)), Verdict(1, 0, ((0.0, 360.0),))
    return replace(circles, verdicts=verdicts, faults=("the centre is missing",))


@pytest.mark.parametrize("seed", range(8))
def test_stretches_round_trip(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.choice([7, 192, 720])) < rng.choice([0, 0.2, 0.9, 1])
    assert np.array_equal(within(stretches_of(mask), angles(len(mask))), mask)


def test_verdicts_survive_saving_and_added_points(judged, tmp_path):
    judged.save(path := tmp_path / "a.rings.json")
    document = json.loads(path.read_bytes())
    document["shapes"][2]["points"].pop()
    document["shapes"].reverse()
    path.write_text(json.dumps(document))
    again = load_rings(path)
    assert (again.verdicts, again.summary()) == (judged.verdicts, judged.summary())


def test_marking_a_stretch_is_an_edit(circles):
    detected = replace(circles, detected=circles.fingerprint())
    marked = replace(detected, verdicts=(Verdict(), Verdict(), Verdict(None, None, ((0, 9),))))
    assert detected.is_as_detected() and not marked.is_as_detected()


@pytest.mark.parametrize(
    "change", [{"confidence": 95}, {"missed": "no"}, {"unmeasurable_deg": [10, 20]}]
)
def test_a_bad_verdict_names_the_file(change, judged, tmp_path):
    judged.save(path := tmp_path / "a.rings.json")
    document = json.loads(path.read_bytes())
    document["shapes"][1] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="a.rings.json cannot be read"):
        load_rings(path)


def test_unmeasurable_is_missing_and_not_absent():
    radii_px = np.repeat([[5.0], [20], [30], [45]], 720, axis=1)
    radii_px[2:, 180:360] = 20  # Sawn off
    verdicts = Verdict(), Verdict(None, None, ((89.0, 181.0),)), Verdict(None, None, ((0, 360),))
    rings = Rings.from_radii((50, 50), radii_px, shape=(100, 100))
    table = replace(rings, verdicts=verdicts).table()
    assert table.width_px.tolist() == pytest.approx([15, 10, np.nan], abs=0.01, nan_ok=True)
    assert table.area_px.isna().tolist() == [False, True, True]
    assert table.absent_fraction.tolist() == [0, 0, 0]
    assert table.unmeasurable_fraction.tolist() == pytest.approx([0, 0.255, 1], abs=0.01)


def test_a_clear_disc_is_not_doubtful(stem):
    rings = detect_rings(stem.image)
    assert not rings.summary().doubtful and rings.measurable().all()


@pytest.mark.parametrize("how", ["off the picture", "sawn off"])
def test_a_partial_disc(how, stem):
    cut = int(stem.rings.centre[0] + 0.45 * stem.rings.radii()[-1, 0])
    image = stem.image[:, :cut]
    if how == "sawn off":
        image = np.pad(image, ((0, 0), (0, 150), (0, 0)))
    rings = detect_rings(image)
    assert rings.summary().doubtful and len(rings) == len(stem.rings)
    assert not rings.measurable()[-1, 0] and rings.measurable()[:, 360].all()
    table = rings.table()
    assert np.isnan(table.area_px.iloc[-1]) and table.absent_fraction.max() < 0.05
    assert table.width_px.iloc[-1] == pytest.approx(stem.rings.table().width_px.iloc[-1], rel=0.25)


def test_a_hollow_disc(stem):
    hollow = stem.rings.labels() <= 3
    image = np.where((hollow & (stem.rings.labels() > 0))[..., None], 10, stem.image)
    assert "centre" in str(detect_rings(image.astype(np.uint8)).summary())


def test_two_stems_grown_together(stem):
    half = stem.image[:, : int(stem.rings.centre[0] + 0.7 * stem.rings.radii()[-1, 0])]
    assert detect_rings(np.hstack([half, half[:, ::-1]])).summary().doubtful


def test_a_batch_lists_its_doubtful_sections(stem, tmp_path):
    stem.save_image(tmp_path / "in" / "whole.png")
    replace(stem, image=stem.image[:, : int(stem.rings.centre[0]) + 80]).save_image(
        tmp_path / "in" / "=part.png"
    )
    part, _ = segment_files([tmp_path / "in"], tmp_path)
    table = pd.read_csv(tmp_path / "rings.summary.csv")
    assert table[["section", "doubtful"]].values.tolist() == [["'=part", True], ["whole", False]]
    assert "DOUBTFUL" in part.message
