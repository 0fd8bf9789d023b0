"""The widgets in JupyterLab, with a real mouse: `pytest -m browser`.

With INBDR_PICTURES=images in the environment, this also takes the pictures for the docs.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from lab import open_notebook, until

from inbdr_nb import load_rings, simulate_stem
from inbdr_nb.batch import segment_files
from inbdr_nb.edit.lines import point_on, polar

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """A notebook beside the results of a clear section and a hard one."""
    folder = tmp_path_factory.mktemp("lab")
    simulate_stem(2011, kind="thin", n_rings=12).save(folder / "scans" / "a_clear.jpg")
    simulate_stem(7018, kind="dwarf", n_rings=12, size_px=2400).save(
        folder / "scans" / "b_hard.jpg"
    )
    segment_files([folder / "scans"], folder / "results")
    with open_notebook(folder) as opened:
        opened.run("from inbdr_nb import edit_rings, load_rings")
        yield opened
    outside = [
        url for url in opened.requests if url.startswith("http") and "//127.0.0.1:" not in url
    ]
    assert outside == []


def take_picture(output, name):
    if folder := os.environ.get("INBDR_PICTURES"):
        output.page.mouse.move(0, 0)
        output.page.wait_for_timeout(1000)
        widget = output.locator(".widget-vbox").first
        widget.screenshot(path=Path(folder) / f"{name}.jpg", type="jpeg", quality=75)


def shown_picture(notebook):
    """The size, place and start of the pixels that the browser holds."""
    return notebook.page.evaluate(
        """() => {
            const {image, x, dw} = Bokeh.documents.at(-1).roots()[0].renderers[0].data_source.data;
            return {n_pixels: image[0].length, left: x[0], width: dw[0]};
        }"""
    )


def open_editor(notebook, source):
    output = notebook.run(f"edit_rings({source!r})")
    output.locator(".bk-events").wait_for()
    return output


def after(action, file):
    """The saved rings, once an action has changed their file."""
    before = file.read_bytes()
    action()
    until(lambda: file.read_bytes() != before)
    return load_rings(file)


def test_next_doubt_then_a_tap_changes_the_file_and_undo_restores_it(notebook):
    output, file = open_editor(notebook, "results"), notebook.folder / "results/b_hard.rings.json"
    as_found = file.read_bytes()
    take_picture(output, "editor_whole")
    notebook.press("Next doubt")
    output.get_by_text("?").wait_for()
    assert output.locator("select").input_value() == "b_hard"
    until(lambda: shown_picture(notebook)["width"] < 1000)
    take_picture(output, "editor")

    (left, right, bottom, top), curve = notebook.ranges(), output.locator("img").last
    point, drawn = (
        np.array([(left + right) / 2 + 12, (bottom + top) / 2]),
        curve.get_attribute("src"),
    )
    rings = after(lambda: notebook.tap(point), file)
    edit = rings.edits[-1]
    assert (edit["action"], edit["by"]) == ("pull", "person")
    assert point_on(rings, edit["ring"], polar(point, rings.centre)[0]) == pytest.approx(
        point, abs=1
    )
    until(lambda: curve.get_attribute("src") != drawn)

    after(lambda: notebook.press("Undo"), file)
    assert file.read_bytes() == as_found
    notebook.press("Next doubt")
    assert after(lambda: notebook.press("Looks right"), file).edits[-1]["action"] == "accept"


def test_every_tool_reaches_the_file(notebook):
    name = "results/a_clear.rings.json"
    output, file = open_editor(notebook, name), notebook.folder / name
    found = load_rings(file)

    def use(tool, *points):
        notebook.press(tool)
        return after(lambda: [notebook.tap(point) for point in points], file)

    def inside(ring, angle_rad):
        return (point_on(found, ring - 1, angle_rad) + point_on(found, ring, angle_rad)) / 2

    assert len(use("Delete", point_on(found, 5, 1))) == len(found) - 1
    assert len(use("Add", point_on(found, 5, 1))) == len(found)
    assert use("Absent", inside(4, 0), inside(4, np.pi / 2)).table().absent_fraction[3] > 0.24
    assert not use("Not measurable", inside(7, 3), inside(8, 4)).measurable()[6:8, 400].any()
    assert use("Measurable", inside(7, 2.9), inside(8, 4.1)).measurable()[6:8].all()
    assert use("Scale", (100, 1000), (500, 1000)).um_per_px == pytest.approx(2.5, rel=0.01)
    assert use("Pith", found.centre + 5).centre == pytest.approx(found.centre + 5, abs=2)

    output.get_by_label("Last year").fill("2024")
    assert after(lambda: output.get_by_label("Last year").press("Enter"), file).last_year == 2024
    notebook.press("Choose")
    notebook.tap(point_on(found, 8, 5))
    notebook.page.wait_for_timeout(500)
    rings = after(lambda: notebook.press("Detect outward"), file)
    assert len(rings) == len(found) and rings.table().absent_fraction[3] > 0.24
    assert use("Missing year", inside(2, 0)).table().width_px[1] == 0


def test_zooming_and_panning_fetch_a_screenful_at_full_resolution(notebook):
    open_editor(notebook, "results/b_hard.rings.json")
    assert shown_picture(notebook) == {"n_pixels": 640**2, "left": -0.5, "width": 2400}
    mouse, (x, y) = notebook.page.mouse, notebook.on_screen((1500, 1200))
    mouse.move(x, y)
    while np.diff(notebook.ranges()[:2]) > 600:
        mouse.wheel(0, -300)
        notebook.page.wait_for_timeout(200)
    close = until(lambda: (shown := shown_picture(notebook))["width"] < 640 and shown)
    assert close["n_pixels"] == pytest.approx(close["width"] ** 2, rel=0.02)

    mouse.down()
    mouse.move(x - 200, y, steps=5)
    mouse.up()
    until(lambda: shown_picture(notebook)["left"] > close["left"] + 0.25 * close["width"])


EXPLORERS = {
    "grow": "explore_growth()",
    "polar": "explore_polar(rings)",
    "loop": "explore_loop(rings)",
    "losses": "explore_losses()",
    "unrolling": "explore_unrolling()",
    "metrics": "explore_metrics(rings)",
}


@pytest.mark.parametrize(("module", "call"), EXPLORERS.items())
def test_explorer_answers_its_slider(notebook, module, call):
    start = (
        f"from inbdr_nb.explore.{module} import *\nrings = load_rings('scans/a_clear.rings.json')"
    )
    output = notebook.run(f"{start}\n{call}")
    picture = output.locator("img").last
    before = until(lambda: picture.get_attribute("src"))
    output.locator(".noUi-handle").first.press("ArrowRight")
    moved = until(lambda: picture.get_attribute("src") != before and picture.get_attribute("src"))
    if module == "polar":
        notebook.tap((530, 540))
        until(lambda: picture.get_attribute("src") != moved)
    take_picture(output, module)
