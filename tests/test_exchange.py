"""Measures, dating and every format, on seeded random stems, checked by other people's readers."""

import json
import pickle
from dataclasses import replace

import dplpy
import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image
from shapely.geometry import mapping, shape

from inbdr_nb import Rings, evaluate, load_rings
from inbdr_nb.batch import measure_files
from inbdr_nb.data.doubt import Verdict
from inbdr_nb.data.geojson import write_geojson
from inbdr_nb.data.label_maps import write_labels
from inbdr_nb.data.labelme import as_shape
from inbdr_nb.data.sim.growth import grow
from inbdr_nb.measure.dating import compare, crossdate, likeliest_mistakes, suggest
from inbdr_nb.measure.series import radii_table, rings_of_widths, series_table
from inbdr_nb.measure.width_files import read_series, short_ids, write_fh, write_rwl


def random_rings(seed):
    rng = np.random.default_rng(seed)
    growth = grow(rng, 600, int(rng.integers(1, 9)), shrub=True, dwarf=bool(seed % 2))
    sigma_px = rng.uniform(0.2, 2, growth.radii_px[1:].shape)
    rings = Rings.from_radii(growth.centre, growth.radii_px, shape=(600, 600), sigma_px=sigma_px)
    return replace(rings, last_year=2020).with_scale(round(rng.uniform(0.3, 9), 3))


@pytest.mark.parametrize("seed", range(10))
def test_measures_agree_with_shapely_and_each_other(seed):
    rings = random_rings(seed)
    table, discs = rings.table(), [shapely.Polygon(line) for line in rings.boundaries]
    assert table.area_px.sum() + discs[0].area == pytest.approx(discs[-1].area)
    assert table.width_px.sum() == pytest.approx(
        (discs[-1].area ** 0.5 - discs[0].area ** 0.5) / np.pi**0.5
    )
    assert table.perimeter_px.tolist() == pytest.approx([d.length for d in discs[1:]], rel=1e-5)
    offsets = [disc.centroid.distance(shapely.Point(rings.centre)) for disc in discs[1:]]
    assert table.pith_offset_px.tolist() == pytest.approx(offsets, abs=1e-3)
    assert ((table.min_width_px == 0) == (table.absent_fraction > 0)).all()
    along = radii_table(rings, 360).groupby("ring").width_px
    assert along.mean().tolist() == pytest.approx(table.mean_width_px.tolist(), abs=0.05)
    assert (along.min().to_numpy() >= table.min_width_px).all()
    assert (along.max().to_numpy() <= table.max_width_px).all()
    surest = radii_table(rings, surest=True).angle_deg.unique()
    assert len(surest) == 4 and np.diff([*surest, surest[0] + 360]).min() >= 45


def test_absent_is_zero_and_unmeasurable_is_missing():
    rings = rings_of_widths([10, 0, 10, 10])
    lost = as_shape(
        "exclusion", rings.centre + np.array([[-30, -9], [-40, -9], [-40, 9], [-30, 9]])
    )
    verdicts = (Verdict(unmeasurable_deg=((45, 135),)), Verdict(), Verdict(), Verdict())
    rings = replace(rings, verdicts=verdicts, other_shapes=(lost,))
    along = radii_table(rings).pivot(index="angle_deg", columns="ring", values="width_px")
    expected = [[10, 0, 10, 10], [np.nan, np.nan, 10, 10], [10, 0, 10, np.nan], [10, 0, 10, 10]]
    np.testing.assert_allclose(along, expected, atol=0.01)
    assert rings.table().area_px.isna().tolist() == [True, True, False, False]
    assert rings.table().mean_width_px.tolist() == pytest.approx([10, 0, 10, 10], abs=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_geojson_is_valid_and_round_trips(seed, tmp_path):
    write_geojson(rings := random_rings(seed), tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    regions = [shape(feature["geometry"]) for feature in features]
    assert all(r.is_valid and r.geom_type in ("Polygon", "MultiPolygon") for r in regions)
    areas = rings.table().area_px.tolist()
    assert [region.area for region in regions[1:]] == pytest.approx(areas, abs=0.5)
    again = load_rings(tmp_path / "a.geojson")
    assert again.table().area_px.tolist() == pytest.approx(areas, abs=0.5)
    assert np.abs(again.radii() - rings.radii()).max() < 0.05
    assert (again.um_per_px, again.last_year, again.shape) == (rings.um_per_px, 2020, (600, 600))


def test_unnamed_discs_from_qupath(tmp_path):
    discs = [shapely.Point(50, 50).buffer(radius, quad_segs=90) for radius in (30, 10, 20, 2)]
    features = [{"type": "Feature", "geometry": mapping(disc), "properties": {}} for disc in discs]
    features[1]["properties"] = {"classification": {"name": "Pith"}}
    features[3]["properties"] = {"objectType": "detection"}
    (tmp_path / "a.json").write_text(json.dumps(features))
    assert load_rings(tmp_path / "a.json").table().width_px.round(1).tolist() == [10, 10]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("miscs", [False, True])
def test_label_tiffs_round_trip(seed, miscs, tmp_path):
    rings = random_rings(seed)
    write_labels(rings.labels(), tmp_path / "a.tif", miscs=miscs, um_per_px=rings.um_per_px)
    stored, labels = np.asarray(Image.open(tmp_path / "a.tif")), rings.labels()
    assert (stored == np.where(labels, labels, -miscs))[
        stored != 0
    ].all() and stored.min() == -miscs
    again = load_rings(tmp_path / "a.tif")
    scores = evaluate(again, rings)
    assert scores["count_error"] == 0 and scores["PQ"] > 0.95 and again.um_per_px == rings.um_per_px


def random_widths(seed):
    rng, series = np.random.default_rng(seed), {}
    for name in ("EH_0033_base_r1", "EH_0033_base_r2", "eh 1", "EH-1", "=Größe", "12", "柳"):
        widths = rng.choice(
            [0, 4, 999, 9999, 123_456, *rng.integers(1, 3000, 9)], rng.integers(1, 35)
        )
        series[name] = pd.Series(widths, rng.integers(1950, 1990) + np.arange(len(widths)), float)
    return pd.DataFrame(series).mask(lambda table: rng.random(table.shape) < 0.04)


def renamed(read, ids):
    """The series of a file under their own names again."""
    return read.T.groupby(ids.set_index("id").series).sum(min_count=1).T.dropna(how="all")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(10))
def test_width_files_round_trip(seed, tmp_path):
    table = random_widths(seed).dropna(how="all").dropna(axis=1, how="all")
    ids = write_rwl(table, tmp_path / "a.rwl")
    assert write_fh(table, tmp_path / "a.fh").equals(ids)
    assert ids.id.str.fullmatch("[A-Za-z0-9]{1,8}").all() and ids.id.str.upper().is_unique
    theirs = 1000 * dplpy.readers(tmp_path / "a.rwl", verbose=False)
    for read in (theirs, read_series(tmp_path / "a.rwl"), read_series(tmp_path / "a.fh")):
        again = renamed(read, ids)
        assert again.index.tolist() == table.index.tolist()
        np.testing.assert_allclose(again[table.columns], table)


def test_many_alike_names_get_their_own_ids():
    ids = short_ids([f"long name {n}" for n in range(1200)] + ["longna01"])
    assert len(set(ids)) == 1201 and max(map(len, ids)) == 8


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("prec", [0.01, 0.001])
def test_we_read_what_dplpy_writes(prec, tmp_path):
    table = pd.DataFrame(
        {"A1": np.arange(25) / 10, "B2": [np.nan] * 5 + [1.23] * 20}, range(1985, 2010)
    )
    dplpy.writers(table.rename_axis("Year"), str(tmp_path / "a"), "rwl", prec=prec)
    text = (tmp_path / "a.rwl").read_text()
    header = (
        "SITE   1 Disko Island\nSITE   2 Greenland  20M  6915-05330  1985 2009\nSITE   3 Anon\n"
    )
    (tmp_path / "a.rwl").write_text(header + text)
    np.testing.assert_allclose(read_series(tmp_path / "a.rwl"), 1000 * table)
    (tmp_path / "a.rwl").write_text(text.rsplit("\n", 2)[0])
    with pytest.raises(ValueError, match="a.rwl.*unit is unknown"):
        read_series(tmp_path / "a.rwl")


def test_heidelberg_blocks_in_hundredths(tmp_path):
    (tmp_path / "a.FH").write_text(
        "HEADER:\nKeycode=X\nLength=3\nDateEnd=2001\nDATA:Tree\n 12 7 0 0 0 0\n"
    )
    assert read_series(tmp_path / "a.FH").X.to_dict() == {1999: 120, 2000: 70, 2001: 0}


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    for name in ("b.npy", "c.json", "d.tif"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    outcomes = measure_files(sorted(tmp_path.iterdir()), tmp_path / "out")
    assert [outcome.rings for outcome in outcomes] == [None] * 4 and not (tmp_path / "ran").exists()


def without(rings, boundary):
    kept = rings.boundaries[:boundary] + rings.boundaries[boundary + 1 :]
    return replace(rings, boundaries=kept, sigma_px=(None,) * (len(kept) - 1))


def dating_trial(seed):
    rng = np.random.default_rng(seed)
    weather, at = rng.lognormal(2, 0.4, 20), int(rng.integers(4, 19))
    a, b, c = (rings_of_widths(weather * rng.lognormal(0, 0.1, 20)) for _ in range(3))
    table = series_table({"a": a, "b": b, "c": c, "cut": without(a, at)}, last_year=2020)
    before, others = table.copy(), table[["b", "c"]]
    yield suggest(table.a, others) == ""
    yield f"missing in or just inside ring {at} " in suggest(table.cut, others)
    yield likeliest_mistakes(table.b, table.cut).kind[0] == "false"
    yield "1 too late" in suggest(table.a.set_axis(table.index + 1), others)
    assert table.equals(before)


def test_a_removed_boundary_is_pointed_to():
    alone, *found = np.mean([list(dating_trial(seed)) for seed in range(20)], axis=0)
    assert alone == 1 and min(found) >= 0.9


def test_series_that_cannot_be_compared():
    years = range(2000, 2012)
    table = pd.DataFrame({"flat": 5.0, "zero": 0.0, "none": np.nan, "a": np.arange(12) % 3}, years)
    table["short"] = table.a[-5:]
    checked = crossdate(table, reference=table.a).set_index("section")
    assert checked.r.dropna().to_dict() == {"a": 1} and not checked.suggestion.any()
    assert "too few" in str(compare(table.short, table.a))


@pytest.mark.parametrize("name, um_per_px", [("pine_C11C", 320), ("pine_C17C", 315)])
def test_published_areas(real, name, um_per_px, tmp_path):
    measure_files([real / "outlines" / f"{name}.json"], tmp_path, um_per_px=um_per_px)
    published = pd.read_csv(real / "outlines" / f"{name}.measurements.csv")["Ring Area [mm2]"][1:]
    found = pd.read_csv(tmp_path / "rings.csv").area_um2 / 1e6
    assert found.tolist() == pytest.approx(published.tolist(), rel=0.005)
