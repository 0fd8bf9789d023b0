"""The lessons' set-up, their sections, and what lesson 3 promises."""

import functools
import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from inbdr_nb import load_model, retrain
from inbdr_nb.teach import sections
from inbdr_nb.train.retrain import FINE_TUNING

ROOT = Path(__file__).parents[1]
LESSONS = sorted((ROOT / "nbs" / "workshop").glob("*.ipynb"))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("INBDR_WORKSHOP", str(tmp_path / "workshop"))


def sources(file):
    return ["".join(cell["source"]) for cell in json.loads(file.read_bytes())["cells"]]


def stamped(folder, repository=None):
    """A copy of the lessons, stamped with the project's own address or with another."""
    shutil.copytree(ROOT / "nbs" / "workshop", folder / "nbs" / "workshop")
    shutil.copy(ROOT / "settings.ini", folder)
    if repository is not None:
        (folder / "settings.ini").write_text(f"[DEFAULT]\nrepository = {repository}\n")
    subprocess.run([sys.executable, ROOT / "tools" / "stamp_lessons.py"], cwd=folder, check=True)
    return sorted(folder.glob("nbs/workshop/*.ipynb"))


def test_lessons_are_stamped(tmp_path):
    fresh = [file.read_bytes() for file in stamped(tmp_path)]
    assert len(fresh) == 5 and fresh == [file.read_bytes() for file in LESSONS], "run `make export`"


@pytest.mark.parametrize("file", LESSONS, ids=lambda file: file.stem)
def test_lesson_has_aims_one_line_for_own_images_and_folded_solutions(file):
    cells, texts = json.loads(file.read_bytes())["cells"], sources(file)
    assert texts[1].startswith("**Aims.**")
    assert sum("# <- or" in text for text in texts) == 1
    folded = [cell for cell in cells if cell["metadata"].get("jupyter", {}).get("source_hidden")]
    assert len(folded) == sum(text.startswith("**Exercise") for text in texts) >= 2


def on_colab(setup, folder, monkeypatch):
    """What a set-up cell asks for where nothing is installed."""
    asked = []
    output = SimpleNamespace(enable_custom_widget_manager=lambda: asked.append("widgets"))
    monkeypatch.setitem(sys.modules, "google", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(output=output))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.chdir(folder)
    shell = SimpleNamespace(run_line_magic=lambda _, line: asked.append(line.format_map(names)))
    names = {"get_ipython": lambda: shell}
    exec(TransformerManager().transform_cell(setup), names)
    return asked


def test_one_setting_drives_the_install_line_and_the_badge(tmp_path, monkeypatch):
    _, aims, setup, *_ = sources(stamped(tmp_path, "https://github.com/OWNER/NAME")[0])
    assert "/github/OWNER/NAME/blob/main/nbs/workshop/01_first_rings.ipynb" in aims
    assert on_colab(setup, tmp_path, monkeypatch) == [
        'install --quiet "git+https://github.com/OWNER/NAME"',
        "install --quiet --no-deps jupyter_bokeh",
        "widgets",
    ]


def test_without_an_address_an_uploaded_wheel_serves(tmp_path, monkeypatch):
    _, aims, setup, *_ = sources(stamped(tmp_path, "")[0])
    assert "Open in Colab" not in aims
    with pytest.raises(RuntimeError, match="wheel"):
        on_colab(setup, tmp_path, monkeypatch)
    (tmp_path / "inbdr_nb-1.0-py3-none-any.whl").touch()
    assert "inbdr_nb-1.0-py3-none-any.whl" in on_colab(setup, tmp_path, monkeypatch)[0]


@pytest.mark.parametrize(
    ("name", "is_real"), [("a.png", True), ("changed.png", False), ("gone.png", False)]
)
def test_a_real_section_is_fetched_or_a_simulated_one_stands_in(
    tmp_path, monkeypatch, capsys, name, is_real
):
    (tmp_path / "a.png").write_bytes(b"right")
    (tmp_path / "changed.png").write_bytes(b"wrong")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{name}"
        entry = "a willow", address, hashlib.sha256(b"right").hexdigest()
        monkeypatch.setitem(sections.REAL, "willow", entry)
        file = sections.lesson_image("willow")
        server.shutdown()
    assert (file.read_bytes() == b"right") == is_real
    assert f"This is a {'real' if is_real else 'simulated'} section" in capsys.readouterr().out


def test_the_real_sections_checksums_are_those_of_the_real_files(real):
    for name, file in {"willow": "shrub_willow.png", "twig": "twig_01.png"}.items():
        digest = hashlib.sha256((real / "sections" / file).read_bytes()).hexdigest()
        assert sections.REAL[name][2] == digest


def test_retraining_learns_a_new_species_and_keeps_an_earlier_model(tmp_path):
    folder, out = sections.banded_sections(), tmp_path / "model"
    recipe = FINE_TUNING.changed(unet_epochs=1, n_crops=32, sheet_epochs=1, n_patches=256)
    result = retrain(folder, out, held_out="banded_1", recipe=recipe)
    before, after = result.scores.mAR
    assert result.held_out.image.name == "banded_1.jpg" and before < 0.6 and after > 0.8
    assert load_model(out).about["data"].startswith("3 sections")
    with pytest.raises(ValueError, match="choose a new folder"):
        retrain(folder, out, held_out="banded_2", recipe=recipe)
    with pytest.raises(ValueError, match="the corrected sections are banded_0"):
        retrain(folder, out, held_out="banded")
