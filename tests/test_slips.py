"""A beginner's slips get the right result, or a message that says what to do."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

import inbdr_nb
from inbdr_nb import detect_rings, edit_rings, load_rings, read_image
from inbdr_nb.batch import measure_files
from inbdr_nb.cli import app
from inbdr_nb.edit.marks import delete_ring, set_last_year


def test_a_tilde_is_the_home_folder(stem, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    stem.save_image("~/a.jpg")
    detect_rings("~/a.jpg").save("~/in/a.rings.json")
    assert load_rings("~/in/a.rings.json").image.resolve() == home / "a.jpg"
    measure_files(["~/in"], "~/out")
    assert (home / "out" / "rings.csv").exists() and list(tmp_path.iterdir()) == [home]


def test_a_fresh_detection_does_not_replace_corrections(circles, tmp_path):
    fresh, file = replace(circles, detected=circles.fingerprint()), tmp_path / "a.rings.json"
    fresh.save(file), fresh.save(file), delete_ring(fresh, 2).save(file)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        fresh.save(file)
    assert len(load_rings(file)) == 2
    fresh.save(file, overwrite=True)
    assert len(load_rings(file)) == 3


@pytest.mark.parametrize("year", [24, 0, 20024, 2024.5, "2024"])
def test_what_is_no_year(year, circles, tmp_path):
    circles.save(tmp_path / "a.json")
    for call in (
        lambda: circles.table(last_year=year),
        lambda: set_last_year(circles, year),
        lambda: measure_files([tmp_path], tmp_path, last_year=year),
    ):
        with pytest.raises(ValueError, match="as in 2024"):
            call()


def test_numbers_as_text_or_with_a_comma(stem):
    for call, cause in (
        (lambda: detect_rings(stem.image, um_per_px="2,5"), "such as 2.5"),
        (lambda: detect_rings(stem.image, pith="300,300"), "two numbers"),
        (lambda: stem.rings.with_scale(2, 5), "decimal point: 2.5"),
        (lambda: stem.rings.with_scale("2.5"), "such as 2.5"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


def test_wrong_paths(stem, tmp_path):
    stem.save_image(tmp_path / "section.jpg")
    with pytest.raises(FileNotFoundError, match="Did you mean section.jpg"):
        read_image(tmp_path / "Section")
    with pytest.raises(FileNotFoundError, match="is a folder"):
        detect_rings(tmp_path)
    with pytest.raises(FileNotFoundError, match="folder of results"):
        edit_rings(tmp_path / "results")
    with pytest.raises(ValueError, match="rings.save"):
        edit_rings(stem.rings)


def test_a_pith_in_the_wrong_place_is_doubted(stem):
    x, y = stem.rings.centre
    assert not detect_rings(stem.image, pith=(x + 2, y)).summary().doubtful
    assert "given pith" in str(detect_rings(stem.image, pith=(x + 45, y)).summary())


def test_the_version_can_be_had():
    assert CliRunner().invoke(app, ["--version"]).output == f"inbdr_nb {inbdr_nb.__version__}\n"
