import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from inbdr_nb import load_rings
from inbdr_nb.cli import app


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def test_segment_a_folder(stem, tmp_path):
    for name in ("=SUM(1).jpg", "a.jpg", "a.png"):
        stem.save_image(tmp_path / name)
    (tmp_path / "broken.jpg").write_text("not a picture")
    (tmp_path / "._a.jpg").write_text("left by macOS")
    for _ in range(2):  # The second run must not take the first one's overlays for sections.
        result = run("segment", tmp_path, "--out", tmp_path, "--um-per-px", 10, "--last-year", 2020)
        assert result.exit_code == 1 and "1 of 4 images failed" in result.output
    table = pd.read_csv(tmp_path / "rings.csv")
    assert table.section.unique().tolist() == ["'=SUM(1)", "a_jpg", "a_png"]
    rows = table[table.section == "a_png"]
    assert rows.year.tolist() == list(range(2013, 2021))
    assert rows.width_um.tolist()[1:] == pytest.approx(10 * stem.rings.table().width_px[1:], abs=8)
    assert load_rings(tmp_path / "a_png.rings.json").image == tmp_path / "a.png"


def test_an_edit_is_never_overwritten(stem, tmp_path):
    for folder in ("one", "two"):
        stem.save_image(tmp_path / folder / "disc.jpg")
    assert run("segment", tmp_path / "one", "--out", tmp_path / "out").exit_code == 0
    saved = tmp_path / "out" / "disc.rings.json"
    document = json.loads(saved.read_bytes())
    document["shapes"][3]["points"][0][0] += 0.5
    saved.write_text(edited := json.dumps(document))
    assert "as edited" in run("segment", tmp_path / "one", "--out", tmp_path / "out").output
    assert "another image" in run("segment", tmp_path / "two", "--out", tmp_path / "out").output
    assert saved.read_text() == edited


def test_given_pith(stem, tmp_path):
    stem.save_image(tmp_path / "disc.png")
    x, y = stem.rings.centre.round()
    assert (
        run("segment", tmp_path / "disc.png", "--out", tmp_path, "--pith", f"{x},{y}").exit_code
        == 0
    )
    assert load_rings(tmp_path / "disc.rings.json").centre.tolist() == [x, y]


def test_simulate_then_train(tmp_path):
    assert (
        run("simulate", "--out", tmp_path / "stems", "--count", 3, "--size-px", 256).exit_code == 0
    )
    assert run("train", tmp_path / "stems", "--out", tmp_path / "model", "--quick").exit_code == 0
    about = json.loads((tmp_path / "model" / "model.json").read_bytes())["about"]
    assert about["data"].startswith("3 sections")
    result = run("train", "--out", tmp_path / "model", "--quick")
    assert result.exit_code == 1 and "choose a new folder" in result.output
