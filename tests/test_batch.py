"""Batches: resuming, a person's work, sample sheets, workers that die, and the report."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from inbdr_nb import load_rings
from inbdr_nb.batch import measure_files, segment_files
from inbdr_nb.cli import app
from inbdr_nb.data.doubt import Verdict
from inbdr_nb.data.label_maps import write_labels
from inbdr_nb.edit.marks import delete_ring
from inbdr_nb.jobs import section
from inbdr_nb.measure.series import rings_of_widths
from inbdr_nb.measure.width_files import read_series


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture
def detected(circles, monkeypatch):
    """The names of the sections that a stand-in for the model was asked about."""
    names = []

    def detect(job, pith):
        names.append(job.name)
        return replace(circles, model="m", detected=circles.fingerprint()).with_image(job.source)

    monkeypatch.setattr(section, "detect", detect)
    return names


def scan(path, shade=200):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (130, 110), shade).save(path)
    return path


def summary(out):
    return pd.read_csv(out / "rings.summary.csv", index_col="section")


def test_only_what_changed_is_redone(detected, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    scan(scans / "a.png"), scan(scans / "b.png")
    (scans / "c.png").symlink_to(scans / "a.png")

    def redone(folder=scans, **options):
        detected.clear()
        assert [o.name for o in segment_files([folder], out, **options) if o.rings] == list("abc")
        return "".join(detected)

    assert redone(um_per_px=2) == "abc"
    first = (out / "rings.csv").read_bytes()
    (out / "a.overlay.jpg").unlink()
    assert redone(um_per_px=2) == "" and (out / "a.overlay.jpg").exists()
    assert (out / "rings.csv").read_bytes() == first
    assert redone(um_per_px=3, last_year=np.int64(2001)) == ""
    saved = load_rings(out / "a.rings.json")
    assert (saved.um_per_px, saved.last_year) == (3, 2001)
    scan(scans / "b.png", 100)
    assert redone() == "b" and summary(out).um_per_px.isna().tolist() == [False, True, False]
    assert redone(pith=(60, 55)) == "abc" and redone(pith=np.array([60, 55])) == ""
    assert redone(shutil.copytree(scans, tmp_path / "copy"), pith=(60, 55)) == ""
    assert load_rings(out / "b.rings.json").image.resolve() == tmp_path / "copy" / "b.png"
    assert redone(pith=(60, 55), model=tmp_path / "other") == "abc"


def test_a_persons_scale_and_year_beat_the_flags(detected, tmp_path):
    for name in "abcde":
        scan(tmp_path / f"{name}.png")
    segment_files([tmp_path], out := tmp_path / "out", um_per_px=2, last_year=2020)
    changes = {
        "a": {"um_per_px": 5, "scale_origin": "scale bar", "edits": ({"action": "scale"},)},
        "b": {"last_year": 1999},
        "c": {"um_per_px": 7},
    }
    for name, change in changes.items():
        replace(load_rings(out / f"{name}.rings.json"), **change).save(out / f"{name}.rings.json")
    edited = [(out / f"{name}.rings.json").read_bytes() for name in changes]
    (sheet := tmp_path / "s.csv").write_text("file,scale,last year\na,4,\nd,4,2010\n")
    for batch, folder, samples in ((segment_files, tmp_path, sheet), (measure_files, out, None)):
        a, b, *_ = batch([folder], out, um_per_px=3, last_year=2021, samples=samples)
        assert summary(out).um_per_px.tolist() == [5, 3, 7, 4, 3]
        assert summary(out).last_year.tolist() == [2021, 1999, 2021, 2010, 2021]
        assert "scale 5 (scale bar) is used, not 3" in a.message and "not 2021" in b.message
        assert (a.rings.um_per_px, a.rings.last_year) == (5, 2021)
    assert [(out / f"{name}.rings.json").read_bytes() for name in changes] == edited


def test_edits_survive_new_neighbours_a_new_image_and_a_running_batch(
    detected, tmp_path, monkeypatch
):
    image, out = scan(tmp_path / "a" / "1.jpg"), tmp_path / "out"
    (first,) = segment_files([image], out)
    edited, detect = replace(first.rings, edits=({"action": "move"},)), section.detect
    monkeypatch.setattr(
        section, "detect", lambda *a: edited.save(out / "1.rings.json") or detect(*a)
    )
    assert "as edited" in segment_files([image], out, pith=(9, 9))[0].message
    monkeypatch.setattr(section, "detect", detect)
    scan(tmp_path / "b" / "1.jpg"), scan(tmp_path / "a" / "1.tif"), scan(image, 90)
    outcomes = segment_files([tmp_path / "a", tmp_path / "b"], out)
    assert [outcome.name for outcome in outcomes] == ["1", "a_1_tif", "b_1_jpg"]
    assert "DOUBTFUL: the image has changed" in outcomes[0].message
    assert load_rings(out / "1.rings.json").edits == edited.edits


def test_inputs_and_changed_exports_are_not_overwritten(circles, tmp_path):
    circles.save(tmp_path / "a.json")
    options = "--out", tmp_path, "--um-per-px", 2, "--last-year", 2020, "--export", "geojson"
    assert run("measure", tmp_path / "a.json", *options).exit_code == 0
    for more in (["--reference", tmp_path / "rings.rwl"], [tmp_path / "geojson"]):
        result = run("measure", *options, *more, *[tmp_path / "a.json"] * (len(more) - 1))
        assert result.exit_code == 1 and "would be overwritten" in result.output
    assert "kept" not in run("measure", tmp_path / "a.json", *options).output
    (tmp_path / "geojson" / "a.geojson").write_text("[]")
    assert "is kept" in run("measure", tmp_path / "a.json", *options).output
    assert (tmp_path / "geojson" / "a.geojson").read_text() == "[]"
    assert "in pixels" in run("measure", tmp_path / "a.json", "--out", tmp_path).output
    assert not (tmp_path / "rings.rwl").exists()


def test_measure_a_mixed_folder(circles, tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", circles.labels(), resolution=(4000, 4000), resolutionunit=3
    )
    circles.with_image(tmp_path / "a.tif").save(tmp_path / "a.json")
    write_labels(circles.labels(), tmp_path / "b.tiff", miscs=True)
    np.save(tmp_path / "c.labelmap.npy", circles.labels())
    shapes = [{"label": "1", "points": line.tolist()} for line in circles.boundaries]
    (tmp_path / "d.json").write_text(json.dumps({"shapes": shapes}))
    (tmp_path / "e.json").write_text("{")
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), "u1")).save(
        tmp_path / "f.png"
    )
    result = run("measure", tmp_path, "--out", out := tmp_path / "out", "--angle", 30)
    assert result.exit_code == 1 and "1 of 5 annotations failed: e" in result.output
    assert summary(out).n_rings.tolist() == [3, 3, 3, 4] and "ring 1" in summary(out).notes["d"]
    assert summary(out).loc["a", ["um_per_px", "scale_origin"]].tolist() == [2.5, "TIFF tags"]
    assert set(pd.read_csv(out / "radii.csv").angle_deg) == {30}
    assert "d: 3 rings\n" in run("measure", tmp_path, "--out", out, "--innermost", "pith").output
    assert "a picture" in run("measure", tmp_path / "f.png", "--out", out).output


def test_a_sheet_drives_dating_and_the_report(tmp_path):
    rng = np.random.default_rng(1)
    weather, evil = rng.lognormal(2, 0.4, 20), "=<img src=x onerror=alert(1)>"
    for name in ("base", "middle", evil, "z"):
        widths = weather * rng.lognormal(0, 0.1, 20)
        widths = np.add.reduceat(widths, np.delete(np.arange(20), 12)) if name == evil else widths
        rings = replace(rings_of_widths(widths), faults=("it is odd",) * (name == "z"))
        rings.save(tmp_path / f"{name}.rings.json")
    rows = [f"{name}.JPG;@<b>;2024;2,5" for name in ("BASE", "middle", evil, "z", "lost")]
    (tmp_path / "s.csv").write_text("\n".join(["file;plant;year;scale", *rows]))
    result = run("measure", "--samples", tmp_path / "s.csv", "--out", out := tmp_path / "out")
    assert result.exit_code == 1 and "1 of 5 annotations failed: lost" in result.output
    assert (
        "(against plant): a ring may be missing in or just inside ring 12 (2017)" in result.output
    )
    table = pd.read_csv(out / "rings.csv")
    assert set(table.plant) == {"'@<b>"} and table.groupby("section").year.max().eq(2024).all()
    assert read_series(out / "rings.rwl").base.tolist() == table.width_um[:20].round().tolist()
    assert read_series(out / "radii.fh").shape == (20, 16)
    for file in out.glob("*.csv"):
        assert not re.search(r"(?m)(^|,)\"?[=@]", file.read_text("utf-8"))
    page = (out / "report.html").read_text("utf-8")
    assert (
        "<img src=x" not in page
        and "@<b>" not in page
        and "http" not in re.sub('src="data:.*"', "", page)
    )
    assert re.findall("<h2>(.{1,4})", page)[:2] == ["z</h", "=&lt"] and "lost failed" in page
    options = "--out", tmp_path / "2", "--last-year", 2023, "--reference", out / "rings.fh"
    assert "1 too early" in run("measure", tmp_path / "base.rings.json", *options).output


def test_odd_sections_do_not_spoil_the_tables(circles, tmp_path):
    unseen = (Verdict(unmeasurable_deg=((0, 360),)),) * 3
    odd = {
        "absent": rings_of_widths([0] * 12),
        "bare": rings_of_widths([]),
        "future": replace(circles, last_year=20244),
        "one": rings_of_widths([5]),
        "unseen": replace(circles, verdicts=unseen),
    }
    for name, rings in odd.items():
        rings.save(tmp_path / f"{name}.json")
    options = {"um_per_px": 2, "last_year": 2024, "export": ["labels", "miscs", "geojson"]}
    outcomes = measure_files([tmp_path], out := tmp_path / "out", surest=True, **options)
    assert [outcome.name for outcome in outcomes if not outcome.measured] == ["bare", "future"]
    assert read_series(out / "rings.rwl").sum().to_dict() == {"absent": 0, "one": 10}
    assert "nan" not in re.sub('src="data:.*"', "", (out / "report.html").read_text("utf-8"))
    assert len(load_rings(out / "geojson" / "absent.geojson")) == 12


def test_one_image_run_again_with_a_pith(detected, tmp_path):
    images, out, told = [scan(tmp_path / f"{name}.png") for name in "ab"], tmp_path / "out", []
    segment_files(images, out)
    segment_files(images[:1], out, pith=(60, 50), tell=told.append)
    assert any("Not in this run's tables: b." in remark for remark in told)
    segment_files(images, out)
    assert detected == ["a", "b", "a"]
    assert load_rings(out / "a.rings.json").made_from["pith"] == [60, 50]


def test_measuring_after_corrections_keeps_the_plants_and_renews_overlays(detected, tmp_path):
    scan(tmp_path / "site" / "one" / "a.png"), scan(tmp_path / "site" / "two" / "b.png")
    (sheet := tmp_path / "sheet.csv").write_text("file,plant,height\na,birch,5\nb.png,birch,9")
    segment_files([], out := tmp_path / "out", samples=sheet)
    before = [(out / f"{name}.overlay.jpg").read_bytes() for name in "ab"]
    delete_ring(load_rings(out / "a.rings.json"), 2).save(out / "a.rings.json")
    measure_files([out], out)
    facts = summary(out)[["n_rings", "plant", "height", "edited"]].values.tolist()
    assert facts == [[2, "birch", 5, True], [3, "birch", 9, False]]
    after = [(out / f"{name}.overlay.jpg").read_bytes() for name in "ab"]
    assert after[0] != before[0] and after[1] == before[1]


def test_corrections_follow_a_moved_image(detected, tmp_path):
    segment_files([scan(tmp_path / "old" / "a.png")], out := tmp_path / "out")
    (edited := delete_ring(load_rings(out / "a.rings.json"), 2)).save(out / "a.rings.json")
    segment_files([(tmp_path / "old").rename(tmp_path / "new")], out)
    saved = load_rings(out / "a.rings.json")
    assert saved.image.resolve() == tmp_path / "new" / "a.png"
    assert (saved.fingerprint(), saved.edits) == (edited.fingerprint(), edited.edits)


def test_what_is_passed_over_is_named(detected, circles, tmp_path):
    scans, told = tmp_path / "scans", []
    scan(scans / "a.png"), scan(scans / "site" / "b.png"), scan(scans / "a.vessels.jpg")
    delete_ring(circles, 2).save(scans / "a.rings.json")
    for _ in range(2):
        (outcome,) = segment_files([scans], scans / "out", export=["labels"], tell=told.append)
        assert told[0].endswith(f"if you want them: {scans / 'site'}.")
        assert "corrections in" in outcome.message
        told.clear()


def test_a_subfolder_that_cannot_be_read_does_not_stop_a_batch(detected, tmp_path, monkeypatch):
    scan(tmp_path / "a.png"), (locked := tmp_path / "lost+found").mkdir()

    def guarded(look):
        def refuse(path):
            if path in (locked, str(locked)):
                raise PermissionError(path)
            return look(path)

        return refuse

    for name in ("scandir", "listdir"):  # Permissions do not stop a root user.
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    assert segment_files([tmp_path], tmp_path / "out")[0].measured


def test_measure_does_not_import_torch(circles, tmp_path):
    circles.save(tmp_path / "a.json")
    code = (
        "import sys; from inbdr_nb.cli import app; app(standalone_mode=False); print(*sys.modules)"
    )
    words = [sys.executable, "-c", code, "measure", tmp_path, "--out", tmp_path]
    modules = subprocess.check_output(words, text=True).split()
    assert "pandas" in modules and "torch" not in modules


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def scans(stem, tmp_path):
    for number in range(5):
        stem.save_image(tmp_path / "scans" / f"{number}.jpg")
    return tmp_path / "scans"


@pytest.mark.skipif(os.name != "posix", reason="workers follow a killed batch only on POSIX")
def test_a_killed_batch_resumes(scans, tmp_path):
    words = ["segment", scans, "--out", out := tmp_path / "out"]
    command = [
        sys.executable,
        "-c",
        "from inbdr_nb.cli import app; app()",
        *words,
        "--workers",
        "2",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as batch:
        wait_for(lambda: list(out.glob("*.rings.json")))
        batch.kill()
        batch.communicate(timeout=30)  # The pipe closes only when the workers have ended too.
    done = {file: file.stat().st_mtime_ns for file in out.glob("*.rings.json")}
    (out / ".123.4.rings.part.json").write_text("{")
    assert len(done) < 5 and run(*words).exit_code == 0
    assert {file: file.stat().st_mtime_ns for file in done} == done and not list(out.glob(".*"))
    assert summary(out).n_rings.tolist() == [8] * 5
    assert [Image.open(file).convert("L").size for file in out.glob("*.jpg")] == [(1600, 1600)] * 5


def test_a_cluster_finishes_although_a_worker_is_killed(scans, tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker(outcome):
            if not killed:
                killed.append(next(pids[at] for at, tasks in client.processing().items() if tasks))
                os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

        outcomes = segment_files(
            [scans], tmp_path, scheduler=cluster.scheduler_address, report=kill_a_busy_worker
        )
        assert killed[0] not in client.run(os.getpid, on_error="ignore").values()
    assert [len(outcome.rings) for outcome in outcomes] == [8] * 5


def test_a_bad_model_stops_the_batch(tmp_path):
    result = run("segment", scan(tmp_path / "a.png"), "--out", tmp_path, "--model", tmp_path / "m")
    assert (
        result.exit_code == 1 and result.output.startswith("Error:") and "no model" in result.output
    )
