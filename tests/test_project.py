"""The repository itself: exports, notebooks, imports and the shipped model."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(p for p in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in p.parts)


def contents(root, pattern):
    return {path.relative_to(root): path.read_text("utf-8") for path in root.glob(pattern)}


def changed_by(command, pattern, scratch):
    """The files that an nbdev command would write differently, tried on a copy."""
    shutil.copytree(ROOT / "nbs", scratch / "nbs")
    shutil.copy(ROOT / "pyproject.toml", scratch)
    (scratch / "inbdr_nb").mkdir()
    subprocess.run([Path(sys.executable).with_name(command)], cwd=scratch, check=True)
    ours, fresh = contents(ROOT, pattern), contents(scratch, pattern)
    return [str(path) for path in ours | fresh if ours.get(path) != fresh.get(path)]


def test_exports_are_fresh(tmp_path):
    assert changed_by("nbdev-export", "inbdr_nb/**/*.py", tmp_path) == [], "run `make export`"


def test_notebooks_are_clean(tmp_path):
    assert changed_by("nbdev-clean", "nbs/**/*.ipynb", tmp_path) == [], "run `make export`"


def test_there_are_notebooks():
    # nbdev_test succeeds when it finds none.
    assert len(NOTEBOOKS) > 30


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_small_and_its_outputs_are_static(path):
    cells = json.loads(path.read_bytes())["cells"]
    assert path.stat().st_size < 500_000
    assert len(cells) <= 60
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        assert output["output_type"] != "error" and output.get("name") != "stderr"
        assert not any(kind.startswith("application/") for kind in output.get("data", {}))
        assert len(json.dumps(output)) * 3 / 4 < 100_000  # Pictures are stored in base 64.


def test_shipped_model_is_small():
    files = {path.name: path.stat().st_size for path in (ROOT / "inbdr_nb" / "shipped").iterdir()}
    assert set(files) == {"model.json", "weights.safetensors"}
    assert sum(files.values()) <= 12_000_000


def modules_after(code):
    report = "\nimport sys; print(*sys.modules)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    return set(
        subprocess.check_output(
            [sys.executable, "-c", code + report], text=True, env=offline
        ).split()
    )


def test_help_and_measuring_do_not_import_torch():
    code = """
from inbdr_nb import evaluate, simulate_stem
from inbdr_nb.cli import app
app(["segment", "--help"], standalone_mode=False)
rings = simulate_stem(size_px=128).rings
rings.table(), evaluate(rings, rings)
"""
    assert "torch" not in modules_after(code)


def test_detecting_needs_no_network_and_no_training_or_widget_library():
    code = """
import sys
def refuse(event, args):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
from inbdr_nb import detect_rings, simulate_stem
detect_rings(simulate_stem(2001, kind="conifer", size_px=400, n_rings=4).image)
"""
    assert not modules_after(code) & {"fastai", "holoviews", "ipywidgets"}


# Each layer may import from itself and from those before it.
LAYERS = [
    ("data",),
    ("measure", "anatomy"),
    ("model",),
    ("train", "edit"),
    ("paper", "jobs", "explore"),
    ("batch", "teach"),
    ("commands",),
    ("cli",),
]


def imports():
    """Each module's folder in the package, with the parts of each name that it imports."""
    for path in (ROOT / "inbdr_nb").rglob("[!_]*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                start = parts[: -node.level] if node.level else ()
                yield parts[1], (*start, *(node.module or "").split("."))
            elif isinstance(node, ast.Import):
                yield from ((parts[1], alias.name.split(".")) for alias in node.names)


def test_imports_run_one_way():
    level = {name: number for number, names in enumerate(LAYERS) for name in names}
    ours = {(home, name[1]) for home, name in imports() if name[0] == "inbdr_nb" and name[1:]}
    assert [
        pair for pair in ours if level[pair[1]] > level[pair[0]] or pair[::-1] in ours - {pair}
    ] == []


@pytest.mark.parametrize(
    ("library", "homes"),
    [
        ("torch", {"anatomy", "model", "train", "paper", "explore"}),
        ("fastai", {"train"}),
        ("holoviews", {"explore"}),
        ("ipywidgets", {"explore"}),
    ],
)
def test_heavy_libraries_keep_to_their_layers(library, homes):
    assert {home for home, name in imports() if name[0] == library} == homes


def test_lessons_only_import_the_library():
    assert not any("#| export" in path.read_text("utf-8") for path in ROOT.glob("nbs/workshop/*nb"))


def test_links_lead_somewhere():
    pages = {
        path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
    }
    for path in NOTEBOOKS:
        cells = json.loads(path.read_bytes())["cells"]
        pages[path] = "".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    broken = [
        (path.name, link)
        for path, text in pages.items()
        for link in re.findall(r"\]\((?!https:)([^)#]+)", text)
        if not (path.parent / link).exists()
    ]
    assert broken == []
