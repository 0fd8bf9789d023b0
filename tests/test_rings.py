"""Rings, their files and their invariants, on seeded random stems."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from skimage.measure import points_in_poly
from skimage.metrics import adapted_rand_error
from skimage.segmentation import find_boundaries

from inbdr_nb import Rings, evaluate, load_rings
from inbdr_nb.data.outlines import area, paint_nested
from inbdr_nb.data.sim.growth import grow
from inbdr_nb.measure.metrics import contingency, distances_to, overlaps


def random_rings(seed, n_rings=7):
    growth = grow(np.random.default_rng(seed), 400, n_rings, shrub=True)
    return Rings.from_radii(growth.centre, growth.radii_px, shape=(400, 400))


@pytest.mark.parametrize("seed", range(8))
def test_invariants_and_round_trips(seed, tmp_path):
    rings = random_rings(seed)
    labels, table = rings.labels(), rings.table()
    assert table.area_px.sum() + area(rings.boundaries[0]) == pytest.approx(
        area(rings.boundaries[-1])
    )
    assert np.bincount(labels.ravel())[2:] == pytest.approx(table.area_px, rel=0.02, abs=15)
    assert evaluate(Rings.from_labels(labels), rings)["PQ"] > 0.97
    rings.save(tmp_path / "a.rings.json")
    again = load_rings(tmp_path / "a.rings.json")
    assert again.fingerprint() == rings.fingerprint()
    assert again.radii() == pytest.approx(rings.radii(), abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_painting_agrees_with_scikit_image_also_off_the_edge(seed):
    polygon = np.random.default_rng(seed).uniform(-15, 55, (9, 2))
    pixels = np.argwhere(np.ones((30, 40)))[:, ::-1]
    assert np.array_equal(
        paint_nested([polygon], (30, 40)).ravel(), points_in_poly(pixels, polygon)
    )


@pytest.mark.parametrize("seed", range(3))
def test_arand_agrees_with_scikit_image(seed):
    found, truth = random_rings(seed, 5), random_rings(seed + 10)
    expected = adapted_rand_error(truth.labels(), found.labels())[0]
    assert evaluate(found, truth)["ARAND"] == pytest.approx(expected)


def test_scores_without_any_match(circles):
    elsewhere = Rings.from_radii((3, 3), np.repeat([[1.0], [2]], 16, 1), shape=circles.shape)
    scores = evaluate(elsewhere, circles)
    assert (scores["mAR"], scores["PQ"], scores["count_error"]) == (0, 0, -2)
    assert np.isnan(scores["MAE"])
    with pytest.raises(ValueError, match="same image"):
        evaluate(replace(circles, shape=(50, 50)), circles)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", ["miscs.tiff", "miscs.png", "inbd.labelmap.npy", "skips.png"])
def test_label_files(form, seed, tmp_path):
    rings, path = random_rings(seed), tmp_path / form
    labels = rings.labels()
    lines = find_boundaries(labels, mode="thick") & (labels > 0)
    if form == "miscs.tiff":
        tifffile.imwrite(path, np.where(lines, 0, np.where(labels, labels, -1)).astype(np.int32))
    elif form == "miscs.png":
        palette = np.random.default_rng(seed).integers(1, 255, (9, 3), np.uint8)
        palette[:2] = [0, 0, 0], [255, 0, 0]
        Image.fromarray(np.where(lines[..., None], np.uint8(255), palette[labels])).save(path)
    elif form == "skips.png":
        Image.fromarray(np.where(labels > 1, labels * 100, labels).astype(np.uint16)).save(path)
    else:
        np.save(path, labels)
    scores = evaluate(load_rings(path), rings)
    assert scores["count_error"] == 0 and scores["RQ"] == 1 and scores["MedAE"] < 0.7


def test_torn_out_pith_is_not_a_lost_year(circles):
    labels = circles.labels()
    labels[labels == 1] = 0
    labels[53:57, 60:] = 0
    rings = Rings.from_labels(labels)
    assert len(rings) == 3
    assert rings.centre == pytest.approx([60, 55], abs=1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_edited_elsewhere(circles, tmp_path, encoding):
    circles.save(path := tmp_path / "a.rings.json")
    document = json.loads(path.read_bytes())
    document["shapes"][2]["points"].pop()
    note = {"label": "exclusion", "shape_type": "polygon", "points": [[0, 0], [9, 0], [9, 9]]}
    document["shapes"] = [note, *document["shapes"][::-1]]
    path.write_text(json.dumps(document, indent=2), encoding)
    rings = load_rings(path)
    assert rings.table().width_px.tolist() == pytest.approx([12, 15, 15], abs=0.01)
    assert [sigma is None for sigma in rings.sigma_px] == [False, True, False]
    rings.save(path)
    assert load_rings(path).other_shapes == (note,)


def test_ring_absent_all_round_survives_saving(tmp_path):
    radii_px = np.repeat([[5.0], [20], [20], [30]], 90, axis=1)
    Rings.from_radii((40, 40), radii_px, shape=(80, 80)).save(tmp_path / "a.json")
    assert load_rings(tmp_path / "a.json").table().absent_fraction.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "cannot be read"),
        ("[1]", "cannot be read"),
        ("{}", "lacks the key 'shapes'"),
        ('{"shapes": []}', "no outlines"),
        ('{"shapes": [{"label": "pith", "points": [[1, NaN]]}]}', "not \\[x, y\\] pairs"),
        ('{"shapes": [], "inbdr_nb": {"format_version": 99}}', "Upgrade"),
    ],
)
def test_bad_annotation_names_its_cause(text, cause, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=f"bad.json.*{cause}"):
        load_rings(tmp_path / "bad.json")


def test_format_version_1_opens_whole():
    rings = load_rings(Path(__file__).parent / "formats" / "v1.rings.json")
    assert (len(rings), rings.shape, rings.um_per_px, rings.scale_origin) == (
        2,
        (40, 50),
        2.5,
        "given",
    )
    assert rings.centre.tolist() == [25, 20] and rings.image.name == "stem.png"
    assert rings.table().area_px.tolist() == [192, 250]
    assert rings.sigma_px[1].tolist() == [1, 1, 2, 2]
    assert rings.model == "sha256:0123456789abcdef" and rings.is_as_detected()


def test_format_version_2_opens_whole():
    rings = load_rings(Path(__file__).parent / "formats" / "v2.rings.json")
    assert rings.radii(12) == pytest.approx(np.repeat([[8], [20], [35]], 12, axis=1), abs=0.01)
    assert rings.is_as_detected() and rings.um_per_px == 2.5 and rings.sigma_px[1][0] == 0.75
    assert vars(rings.verdicts[1]) == {
        "confidence": 0.6,
        "missed": 0.01,
        "unmeasurable_deg": ((10, 80),),
    }
    assert len(rings.faults) == 1 and rings.last_year is None and rings.edits == ()


def test_format_version_3_opens_whole(tmp_path):
    file = Path(__file__).parent / "formats" / "v3.rings.json"
    rings = load_rings(file)
    assert rings.table().year.tolist() == [23, 24] and rings.made_from["version"] == "0.3.0"
    assert [edit["action"] for edit in rings.edits] == ["accept"]
    rings.save(tmp_path / "again.rings.json")
    before, after = (json.loads(f.read_bytes()) for f in (file, tmp_path / "again.rings.json"))
    assert after | {"imagePath": "stem.png"} == before


@pytest.mark.parametrize("seed", range(5))
def test_counting_runs_gives_the_table_that_counting_pixels_does(seed):
    found, truth = random_rings(seed, 1 + seed), random_rings(seed + 50)
    found = replace(found, boundaries=tuple(1.4 * line - 60 for line in found.boundaries))
    expected = contingency(found.labels(), truth.labels())
    table = overlaps(found, truth)
    assert table.sum() == expected.sum()
    assert np.array_equal(table[: len(expected), : expected.shape[1]], expected)


@pytest.mark.parametrize("seed", range(5))
def test_distances_to_an_outline_are_shapelys(seed):
    points, outline = (random_rings(seed + k).boundaries[4] for k in (0, 1))
    outline = outline[:: 1 + 40 * seed]
    expected = shapely.distance(shapely.points(points), shapely.LinearRing(outline))
    assert distances_to(outline, points) == pytest.approx(expected, abs=0.02)
