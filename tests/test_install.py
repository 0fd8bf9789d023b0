"""A stranger's install, in a new environment outside the checkout, and then without a network.

`make wheel` runs these. They install torch again, which takes minutes and gigabytes.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from inbdr_nb import load_rings

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
NO_NETWORK = """
import sys

def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"The network was used: {event} {args}")

sys.addaudithook(refuse)
"""
RUN_LESSON = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in json.load(open(sys.argv[1], encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        shell.run_cell("".join(cell["source"])).raise_error()
"""


def run(*words, cwd, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(words, cwd=cwd, env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment():
    with TemporaryDirectory() as folder:
        run(sys.executable, "-m", "venv", "env", cwd=folder)
        yield Path(folder, "env")


def build_wheel(pip, folder):
    """From a copy, so that no leftovers of an earlier build get in."""
    leftovers = shutil.ignore_patterns(".*", "_docs", "_proc", "build", "runs", "*.egg-info")
    shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    run(pip, "wheel", "--no-deps", "./source", cwd=folder)
    return next(folder.glob("inbdr_nb-*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, environment, tmp_path_factory):
    """The environment's commands. The git install is of the last commit."""
    pip, folder = environment / "bin" / "pip", tmp_path_factory.mktemp("install")
    if request.param == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    source = build_wheel(pip, folder) if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    options = *os.environ.get("PIP_OPTIONS", "").split(), "-c", ROOT / "constraints.txt"
    run(pip, "uninstall", "--yes", "inbdr_nb", cwd=folder)
    run(pip, "install", *options, source, cwd=folder)
    run(pip, "install", "--no-deps", "jupyter_bokeh", cwd=folder)  # As the README says for Colab
    return environment / "bin"


@pytest.fixture
def offline(installed, tmp_path):
    """Run one of its commands in an empty home, and end it if it reaches for the network."""
    (tmp_path / "guard").mkdir()
    (tmp_path / "guard" / "sitecustomize.py").write_text(NO_NETWORK)
    variables = {"PYTHONPATH": str(tmp_path / "guard"), "HOME": str(tmp_path), "MPLBACKEND": "agg"}
    variables |= {"INBDR_WORKSHOP": ""}
    return lambda name, *words: run(installed / name, *words, cwd=tmp_path, **variables)


def test_demo(offline, installed, tmp_path):
    assert "12 rings" in offline("inbdr", "demo")
    assert abs(len(load_rings(tmp_path / "demo" / "simulated_stem.rings.json")) - 12) <= 1
    home = offline("python", "-c", "import inbdr_nb; print(inbdr_nb.__file__)")
    assert Path(home.strip()).is_relative_to(installed.parent)


def test_a_real_section(offline, real, tmp_path):
    offline("inbdr", "segment", real / "sections" / "shrub_miscs.png", "--out", "results")
    assert abs(len(load_rings(tmp_path / "results" / "shrub_miscs.rings.json")) - 14) <= 1


def test_the_first_lesson(offline, tmp_path):
    offline("python", "-c", RUN_LESSON, ROOT / "nbs" / "workshop" / "01_first_rings.ipynb")
    assert len(load_rings(tmp_path / "inbdr_workshop" / "first" / "simulated.rings.json")) == 10


def test_every_module_finds_its_requirements(offline):
    modules = (path.relative_to(ROOT) for path in ROOT.glob("inbdr_nb/**/[!_]*.py"))
    names = [".".join(path.with_suffix("").parts) for path in modules]
    offline("python", "-c", f"import {', '.join(names)}")
