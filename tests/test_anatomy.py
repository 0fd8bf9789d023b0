"""Cells, constellations, and vessels by ring."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import typer
from PIL import Image
from scipy import ndimage
from skimage.measure import regionprops_table
from typer.testing import CliRunner

from inbdr_nb import Rings, read_image, simulate_stem
from inbdr_nb.anatomy.by_ring import anatomy_by_ring
from inbdr_nb.anatomy.cells import METHODS, detect_cells, find_scale_bar, islands, match_cells
from inbdr_nb.anatomy.constellations import cell_groups, dbscan_features, dilation_features
from inbdr_nb.anatomy.regions import region_table
from inbdr_nb.anatomy.similarity import BASIC, DERIVED, histogram, histogram_distances
from inbdr_nb.anatomy.thresholds import count_pieces, to_grey
from inbdr_nb.anatomy.vessels import tiled_lumina
from inbdr_nb.commands.anatomy import cells as cells_command
from inbdr_nb.data.sim.species import simulate_wood

WOOD = Path(__file__).parents[2] / "shared" / "wood"
needs_wood = pytest.mark.skipif(not WOOD.is_dir(), reason="the real micrographs are absent")


def blobs(seed, shape=None):
    rng = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(rng.random(shape or rng.integers(1, 60, 2)), seed % 3)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


@pytest.mark.parametrize("seed", range(20))
def test_one_pass_counts_what_labelling_each_level_does(seed):
    grey = blobs(seed) // 16
    areas = [np.bincount(ndimage.label(grey > t)[0].ravel())[1:] for t in range(2, 14)]
    expected = [[(a >= least).sum() for least in (1, 4, 30)] for a in areas]
    assert count_pieces(grey, range(2, 14), [1, 4, 30]).tolist() == expected


@pytest.mark.parametrize("seed", range(6))
def test_properties_agree_with_scikit_image(seed):
    labels = ndimage.label(blobs(seed, (50, 70)) > 135)[0]
    names = ["area", "area_convex", "centroid", "axis_major_length", "axis_minor_length"]
    theirs, ours = regionprops_table(labels, properties=names), region_table(labels)
    np.testing.assert_array_equal(ours["area_px"], theirs["area"])
    np.testing.assert_array_equal(ours["convex_area_px"], theirs["area_convex"])
    np.testing.assert_allclose(ours[["y", "x"]].T, [theirs["centroid-0"], theirs["centroid-1"]])
    for axis in ("major", "minor"):  # A pixel is a square to us, and a point to scikit-image.
        expected = theirs[f"axis_{axis}_length"] ** 2 + 16 / 12
        np.testing.assert_allclose(ours[f"{axis}_axis_px"] ** 2, expected)


@needs_wood
def test_the_authors_masks_are_reproduced():
    for row in pd.read_csv(WOOD / "cells" / "reference.csv").itertuples():
        cells = detect_cells(
            WOOD / "cells" / row.image, method=row.method, min_area_px=row.min_area_px
        )
        assert (cells.threshold, len(cells), len(cells.table())) == (
            row.threshold,
            *[row.islands] * 2,
        )
        np.testing.assert_array_equal(
            cells.labels > 0, read_image(WOOD / "cells" / row.mask)[..., 0] > 0
        )


@needs_wood
def test_the_default_finds_real_lumina_best():
    image, mask = (read_image(WOOD / "cells" / f"conifer_003{end}.jpg") for end in ("", ".lumen"))
    truth = islands(to_grey(mask), 127, 15)
    default, otsu = (
        match_cells(detect_cells(image, method=m).labels, truth)[1] for m in METHODS[:2]
    )
    assert default > max(0.9, otsu)


@needs_wood
def test_real_scale_bars_are_found_and_walls_are_not_bars():
    for row in pd.read_csv(WOOD / "species" / "labels.csv").itertuples():
        left, top, right, _ = find_scale_bar(to_grey(read_image(WOOD / "species" / row.file)))
        assert top > 170 and 1 < (right - left) / row.scale_bar_px < 1.3
    for name in ("roxasai_conifer.png", "towardsroxas_001.png", "conifer_009.jpg"):
        assert find_scale_bar(to_grey(read_image(WOOD / "cells" / name))) is None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "shape, level", [((40, 40), 0), ((40, 40), 255), ((1, 1), 9), ((2, 50), 9)]
)
def test_a_picture_without_cells_gives_finite_features(method, shape, level):
    cells = detect_cells(np.full(shape, level, np.uint8), method=method, exclude="scale bar")
    assert len(cells) == len(cells.table()) == 0
    assert (dilation_features(cells) == 1).all() and not dbscan_features(cells).any()
    empty = histogram(cells, "area")[0]
    assert set(histogram_distances(empty, empty).values()) == {0}
    assert np.isfinite([*histogram_distances(empty, np.eye(50)[3]).values()]).all()


@pytest.mark.parametrize("method", METHODS)
def test_holes_are_the_islands_of_the_negative(method):
    grey = to_grey(simulate_wood(1, size_px=150, um_per_px=2).image)
    bright = detect_cells(grey, method=method)
    level = None if method == "mser" else 254 - bright.threshold
    dark = detect_cells(255 - grey, method=method, threshold=level, holes=True)
    assert len(bright) > 20
    np.testing.assert_array_equal(dark.labels, bright.labels)


def test_a_16_bit_tiff_gives_the_same_cells(tmp_path):
    grey = to_grey(simulate_wood(1, size_px=150, um_per_px=2).image)
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "bois é.TIF")
    np.testing.assert_array_equal(
        detect_cells(tmp_path / "bois é.TIF").labels, detect_cells(grey).labels
    )


def test_two_magnifications_agree():
    woods = [simulate_wood(4, size_px=n, um_per_px=800 / n) for n in (400, 800)]
    coarse, fine = (detect_cells(wood.image, um_per_px=wood.um_per_px) for wood in woods)
    assert len(coarse) == pytest.approx(len(fine), rel=0.1)
    assert cell_groups(coarse)["large"].sum() == cell_groups(fine)["large"].sum() > 0
    np.testing.assert_allclose(dbscan_features(coarse), dbscan_features(fine))
    for name in ("area", "relative_area", "diameter"):
        assert (
            histogram_distances(histogram(coarse, name)[0], histogram(fine, name)[0])["match"]
            < 0.01
        )


def test_the_reports_own_definitions():
    grey = np.zeros((60, 100), np.uint8)
    grey[10:30, 10:30] = grey[10:30, 45:65] = grey[40:44, 80:84] = (
        255  # 15 px apart, and a small one
    )
    cells = detect_cells(grey, method="otsu")
    assert cell_groups(cells, as_reported=True).sum().tolist() == [2, 1, 0, 1]
    fixed = dilation_features(cells, adaptive=False, as_reported=True, bar_um=200)  # 3 px a step
    assert fixed[0].tolist() == [1] * 3 + [0.5] * 7 and np.isnan(fixed[2]).all()
    assert dilation_features(cells, as_reported=True)[0].tolist() == [1] * 2 + [0.5] * 8  # 5 px
    for name in BASIC + DERIVED:
        assert histogram(cells, name, as_reported=True)[0].sum() == 3
    assert histogram(cells, "relative_area", as_reported=True)[1][-1] == pytest.approx(
        400 / 6000 / 2
    )


@pytest.mark.parametrize("seed", range(5))
def test_tiles_leave_no_seams(seed):
    rng = np.random.default_rng(seed)
    grey = cv2.resize(blobs(3 * seed + 1, (90, 100)), (330, 290), interpolation=cv2.INTER_CUBIC)
    whole, tiled = (
        tiled_lumina(grey, 60, 190, tile_px=n) for n in (999, int(rng.integers(40, 150)))
    )
    assert len(whole) > 20
    pd.testing.assert_frame_equal(tiled, whole)


@pytest.fixture
def drawn():
    """Ring 1 has three vessels, two of them a pair, and a crack; ring 2 one; ring 3 none."""
    radii_px = np.repeat([[20.0], [80], [110], [120]], 360, axis=1)
    grey = np.full((260, 260), 240, np.uint8)
    cv2.circle(grey, (130, 130), 122, 80, -1)
    for centre in [(130, 130), (180, 130), (180, 153), (65, 130), (130, 35)]:
        cv2.circle(grey, centre, 10, 240, -1)
    grey[155:205, 120:125] = 240
    return Rings.from_radii((130, 130), radii_px, shape=grey.shape).with_image(grey)


def test_roxas_columns_of_known_vessels(drawn):
    anatomy = anatomy_by_ring(drawn, um_per_px=2)
    table, radius_um = anatomy.table(last_year=2020), 20
    assert table[["year", "CNO"]].to_numpy().tolist() == [[2018, 3], [2019, 1], [2020, 0]]
    assert anatomy.vessels["position"].tolist() == pytest.approx([0.75, 0.5, 0.584, 0.5], abs=0.01)
    ring_um2, la = np.pi * (160**2 - 40**2), np.pi * radius_um**2
    kh = 3 * np.pi * (radius_um * 1e-6) ** 4 / (8 * 1.002e-9)
    expected = {"MLA": la, "CTA": 3 * la, "RCTA": 300 * la / ring_um2, "CD": 3e6 / ring_um2}
    expected |= {"DHW": 40, "DHM": 40, "RVGI": 1.5, "KH": kh, "KS": kh / ring_um2 * 1e12}
    assert table.loc[0, list(expected)].to_dict() == pytest.approx(expected, rel=0.03, abs=0)
    assert table.loc[2, ["CTA", "KH"]].tolist() == [0, 0] and np.isnan(table.loc[2, "MLA"])


def test_without_a_scale_only_the_micrometre_columns_are_empty(drawn):
    table = anatomy_by_ring(drawn).table()
    assert table[["CD", "CTA", "MLA", "DHW", "DHM", "KH", "KS"]].isna().all().all()
    assert table.loc[0, ["CNO", "RCTA", "RVGI", "mean_area_px"]].notna().all()


def test_a_section_without_vessels_and_a_picture_of_another_size(drawn):
    blank = anatomy_by_ring(drawn, np.full(drawn.shape, 90, np.uint8), um_per_px=1)
    assert blank.table()["CNO"].tolist() == [0, 0, 0] and blank.overlay(100).shape == (100, 100, 3)
    with pytest.raises(ValueError, match="shape"):
        anatomy_by_ring(drawn, drawn.image[::2, ::2])


def test_open_fibres_are_not_counted_as_vessels():
    wood = simulate_wood(1, size_px=700, um_per_px=1.5)
    rings = Rings.from_radii((350, 350), np.repeat([[5.0], [330]], 90, axis=1), shape=(700, 700))
    anatomy = anatomy_by_ring(rings, wood.image, um_per_px=1.5)
    assert len(anatomy.vessels) > 10 and anatomy.vessels["diameter_um"].min() > 20


def test_the_command_goes_on_past_a_bad_file(tmp_path):
    simulate_stem(14, kind="thin", n_rings=3, size_px=300).save(tmp_path / "=stem.png")
    (tmp_path / "broken.png").write_text("not a picture")
    app, out = typer.Typer(), tmp_path / "out"
    app.command()(cells_command)
    words = [tmp_path / "broken.png", tmp_path, "--out", out, "--um-per-px", 2]
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 1 and "Could not measure broken" in result.stderr
    assert pd.read_csv(out / "anatomy.csv")["section"].tolist() == ["'=stem"] * 3
    assert (pd.read_csv(out / "=stem.vessels.csv")["KH"] > 0).all()
    result = CliRunner().invoke(app, [*map(str, tmp_path.glob("=stem*")), "--out", str(out)])
    assert result.exit_code == 0 and (out / "=stem_png.cells.csv").exists()


def test_cells_and_their_features_need_no_torch():
    code = (
        "import sys, inbdr_nb.commands.anatomy, inbdr_nb.anatomy.results, inbdr_nb.anatomy.trial\n"
    )
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)
