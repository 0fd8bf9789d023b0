import json
import subprocess
import sys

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
    (tmp_path / "two" / "disc.jpg").write_bytes((tmp_path / "one" / "disc.jpg").read_bytes() + b"2")
    assert "two_disc_jpg: 8" in run("segment", tmp_path / "two", "--out", tmp_path / "out").output
    (tmp_path / "one" / "disc.jpg").unlink()
    (tmp_path / "out" / "two_disc_jpg.rings.json").unlink()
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
    options = "--out", tmp_path / "model", "--quick", "--random-weights"
    assert run("train", tmp_path / "stems", *options, "--set", "n_steps=2").exit_code == 0
    about = json.loads((tmp_path / "model" / "model.json").read_bytes())["about"]
    assert about["data"].startswith("3 sections") and about["recipe"]["n_steps"] == 2
    assert (
        "trained already" in run("train", tmp_path / "stems", *options, "--set", "n_steps=2").output
    )
    more = "--out", tmp_path / "more", "--quick", "--start-from", tmp_path / "model"
    assert "another n_samples" in run("train", *more, "--set", "n_samples=64").output
    assert run("train", tmp_path / "stems", *more, "--set", "loss=l1").exit_code == 0
    assert json.loads((tmp_path / "more" / "model.json").read_bytes())["method"]["loss"] == "l1"
    result = run("train", *options)
    assert result.exit_code == 1 and "choose a new folder" in result.output


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("epochs=3", "not a setting"),
        ("loss", "NAME=VALUE"),
        ("loss=huber", "choose one of"),
        ("unet_epochs=many", "must be int"),
        ("unet_epochs=0", "at least 1"),
        ("unet_lr=-1", "negative"),
        ("unrolled=no", "must be bool"),
        ("regressor=deeplab", "needs a strip_encoder"),
        ("encoder=resnet1000", "timm's own"),
    ],
)
def test_a_bad_setting_stops_training_before_it_starts(setting, cause, tmp_path):
    result = run("train", "--out", tmp_path, "--random-weights", "--set", setting)
    assert result.exit_code == 1 and cause in result.output
    assert not any(tmp_path.iterdir())


def test_evaluate_pairs_files_by_name(circles, tmp_path):
    for name in ("found/=a.rings.json", "found/extra.rings.json", "true/=a.json", "true/b.json"):
        circles.save(tmp_path / name)
    result = run("evaluate", tmp_path / "found", tmp_path / "true", "--out", tmp_path)
    assert result.exit_code == 0 and "1 of 2 sections have no result" in result.output
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores[["section", "mAR", "count_error"]].values.tolist() == [
        ["'=a", 1, 0],
        ["b", 0, -3],
    ]
    one = run("evaluate", tmp_path / "found/extra.rings.json", tmp_path / "true/b.json")
    assert one.exit_code == 0 and "no result" not in one.output
    assert (
        "named like"
        in run("evaluate", tmp_path / "found/extra.rings.json", tmp_path / "true").output
    )
    assert "RESULTS TRUTH" in run("evaluate", tmp_path / "found").output


def test_the_listed_settings_can_be_set():
    listed = run("train", "--preset", "paper", "--list-settings").output
    changes = (f"--set={line}" for line in listed.splitlines())
    assert "n_samples=256" in listed and run("train", *changes, "--list-settings").output == listed


@pytest.mark.parametrize(
    "program",
    [
        "from inbdr_nb.cli import main; main()",
        "import timm; from inbdr_nb.explore.controls import spare_the_pauses; spare_the_pauses()",
    ],
)
def test_a_program_that_freezes_its_objects_ends_without_warnings(program, stem, tmp_path):
    stem.save_image(tmp_path / "a.jpg")
    words = [sys.executable, "-c", program, "segment", "a.jpg", "--out", "results"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr == ""
