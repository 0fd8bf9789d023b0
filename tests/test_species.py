"""Reference collections, and naming a wood."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from inbdr_nb import read_image
from inbdr_nb.anatomy.classifier import left_out_cosines
from inbdr_nb.anatomy.collection import build_collection, list_references, load_collection
from inbdr_nb.anatomy.features import choose_features
from inbdr_nb.anatomy.trial import score_collection
from inbdr_nb.commands.anatomy import species_app
from inbdr_nb.data.sim.species import simulate_species, simulate_wood

REAL = Path(__file__).parents[2] / "shared" / "wood" / "species"


@pytest.fixture(scope="module")
def woods(tmp_path_factory):
    return simulate_species(tmp_path_factory.mktemp("woods"), [0, 1, 4], n_pictures=1, size_px=250)


@pytest.fixture(scope="module")
def collection(woods):
    return build_collection(woods, um_per_px=4, features="cells")


@pytest.fixture(scope="module")
def networks():
    try:
        choose_features(["resnet18", "dinov2"])
    except ConnectionError as error:
        pytest.skip(str(error))


def test_remembering_specimens_earns_nothing():
    rng = np.random.default_rng(0)
    specimens = np.repeat(np.arange(60), 4)
    rows = rng.normal(size=(60, 30))[specimens] + rng.normal(0, 0.01, (240, 30))
    names = (specimens // 20).astype(str)
    by_specimen = left_out_cosines({"cells": rows}, names, specimens % 20)
    assert np.mean(by_specimen.argmax(axis=1) == specimens // 20) < 0.5


def test_a_saved_collection_answers_the_same(collection, tmp_path):
    collection.save(tmp_path / "woods.npz")
    image = simulate_wood(1, 7, size_px=250).image
    before, after = (
        c.identify(image, um_per_px=4)
        for c in (collection, load_collection(tmp_path / "woods.npz"))
    )
    pd.testing.assert_frame_equal(after.ranking, before.ranking)
    assert after.ranking["probability"].sum() == pytest.approx(1) and len(after.pictures) == 5


def test_a_version_1_collection_opens_and_names_new_trees():
    saved = load_collection(Path(__file__).parent / "formats" / "v1.collection.npz")
    for species in (0, 1):
        answer = saved.identify(simulate_wood(species, 5, size_px=250).image, um_per_px=4)
        assert answer.ranking["species"][0] == f"species_{species}"
    # Its features must still be the ones that this release computes.
    again = saved.identify(simulate_wood(0, 0, size_px=250).image, um_per_px=4)
    assert again.nearest["likeness"].iloc[0] > 0.95


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "later.npz", about=np.bytes_('{"format_version": 2}'))
    np.savez(tmp_path / "pickled.npz", about=np.array([{}], object))
    (tmp_path / "empty.npz").touch()
    for name, message in {
        "later": "Upgrade",
        "pickled": "not a coll",
        "empty": "not a coll",
    }.items():
        with pytest.raises(ValueError, match=message):
            load_collection(tmp_path / f"{name}.npz")


def test_pictures_that_cannot_be_compared_are_refused(collection):
    image = simulate_wood(size_px=100).image
    for picture, scale, message in [
        (image, None, "um_per_px"),
        (image, 0.4, "too little"),
        (0 * image, 4, "blank"),
    ]:
        with pytest.raises(ValueError, match=message):
            collection.identify(picture, um_per_px=scale)


def test_loose_pictures_stray_files_and_a_species_with_one_specimen(woods, tmp_path):
    folder = shutil.copytree(woods, tmp_path / "woods")
    for name in ("Érable $x$", "__MACOSX"):
        (folder / name).mkdir()
        Image.fromarray(simulate_wood(9, size_px=250).image).save(folder / name / "a.JPG")
    (folder / "species_0" / "specimen_0" / "._0.png").touch()
    assert list_references(folder).iloc[-1].tolist() == ["Érable $x$", "a.JPG", "Érable $x$/a.JPG"]
    trial = score_collection(build_collection(folder, features="cells"))
    assert (trial.untested, len(trial.pictures)) == (["Érable $x$"], 9)
    with pytest.raises(ValueError, match="two or more species"):
        build_collection(folder / "Érable $x$")


def test_without_a_download_the_default_says_so_and_a_named_network_fails(monkeypatch):
    def offline(name, pretrained):
        raise ConnectionError(f"{name} cannot be downloaded.")

    monkeypatch.setattr("inbdr_nb.anatomy.pretrained.load_network", offline)
    with pytest.warns(UserWarning, match="Going on without"):
        assert choose_features(None) == ["cells"]
    with pytest.raises(ConnectionError):
        choose_features("dinov2")


def test_score_prints_only_json(woods, networks, tmp_path):
    words = ["score", str(woods), "--um-per-px", "4", "--json", "--out", str(tmp_path)]
    result = json.loads(CliRunner().invoke(species_app, words, catch_exceptions=False).stdout)
    assert result["top1"] == result["by_features"]["cells+resnet18+dinov2"] == 1
    assert (
        result["confusion"] == (3 * np.eye(3)).tolist() and (tmp_path / "confusion.png").is_file()
    )


@pytest.mark.skipif(not REAL.is_dir(), reason="the real micrographs are absent")
def test_the_other_half_of_a_real_picture_is_named_when_turned_and_enlarged(networks, tmp_path):
    rows, scales = pd.read_csv(REAL / "labels.csv").iloc[:, [0, 1, 4]].to_numpy(), {}
    for file, name, um_per_px in rows:
        (tmp_path / name).mkdir()
        Image.fromarray(read_image(REAL / file)[:178, :140]).save(tmp_path / name / "left.png")
        scales[f"{name}/left.png"] = um_per_px
    collection = build_collection(tmp_path, um_per_px=scales, features=["cells", "resnet18"])
    for turn, (file, name, um_per_px) in enumerate(rows):
        right = Image.fromarray(np.rot90(read_image(REAL / file)[:178, 145:], turn))
        query = np.asarray(right.resize((2 * right.width, 2 * right.height)))
        assert collection.identify(query, um_per_px=um_per_px / 2).ranking["species"][0] == name
