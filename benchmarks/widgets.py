"""Seconds until the widgets answer, on simulated sections: python benchmarks/widgets.py

Each time runs from a control's change in Python to the message for the browser being ready. It is
the median over several moves, with the longest in brackets.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from timing import SECTIONS, apart, call, outlines, peak_gb, print_table, section, sections

from inbdr_nb import edit_rings, load_rings
from inbdr_nb.edit.lines import point_on
from inbdr_nb.explore.cells import explore_cells
from inbdr_nb.explore.controls import Explorer
from inbdr_nb.explore.grow import explore_growth
from inbdr_nb.explore.loop import explore_loop
from inbdr_nb.explore.losses import explore_losses
from inbdr_nb.explore.metrics import explore_metrics
from inbdr_nb.explore.polar import explore_polar
from inbdr_nb.explore.unrolling import explore_unrolling

Rows = Iterator[tuple[str, str]]


def waits(action: Callable[[Any], object], cases: Iterable[Any]) -> str:
    """The median and the longest time of an action."""
    times = [call(lambda case=case: action(case)).seconds for case in cases]
    return f"{np.median(times):.2f}" + (f" ({max(times):.2f})" if len(times) > 1 else "")


def slide(explorer: Explorer) -> str:
    """Move every control to both of its ends, and back."""
    moves = []
    for control in explorer.controls.values():
        ends = control.options if hasattr(control, "options") else (control.min, control.max)
        values = [end[1] if isinstance(end, tuple) else end for end in ends]
        others = [value for value in values if value != control.value]
        moves += [(control, value) for value in (*others, control.value)]
    return waits(lambda move: setattr(move[0], "value", move[1]), moves)


def explorers(image: Path) -> Rows:
    """Those that show a section."""
    rings = load_rings(outlines(image))
    yield "Polar explorer", slide(explore_polar(rings).strip)
    yield "Loop explorer", slide(explore_loop(rings))
    yield "Metrics explorer", slide(explore_metrics(rings))
    yield "Cells explorer", slide(explore_cells(image))


def editor(image: Path, folder: Path) -> Rows:
    """The editor's tools."""
    rings, opened = load_rings(outlines(image)), []
    rings.save(file := folder / "copy.rings.json")
    yield "Editor: open", waits(lambda file: opened.append(edit_rings(file)), [file])
    edit, numbers = opened[0], np.unique(np.linspace(1, len(rings) - 1, 5).astype(int))
    points = [point_on(rings, ring, ring) + 3 for ring in numbers]
    yield "Zoom or pan", waits(lambda point: edit.viewer.look_at(point, 500), points)
    for name in ("Next doubt", "Looks right"):
        yield name, waits(lambda button: button.click(), [edit.buttons[name]] * 3)
    for edit.tool.value in ("Pull", "Delete", "Add"):
        yield edit.tool.value, waits(edit.viewer.on_tap, points)
    yield "Undo", waits(lambda button: button.click(), [edit.buttons["Undo"]] * 3 * len(points))
    edit.chosen = 1
    yield "Detect outward", waits(lambda button: button.click(), [edit.buttons["Detect outward"]])
    assert edit.review.rings.edits[-1]["action"] == "detect"


def column(image: Path) -> dict[str, str]:
    """All rows for one section, after the smallest has paid for the imports."""
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        list(editor(section(*SECTIONS[0]), Path(first)))
        rows = dict(editor(image, Path(second))) | {"The editor's peak GB": f"{peak_gb():.1f}"}
    return rows | dict(explorers(image))


if __name__ == "__main__":
    columns = {name: apart(column, image) for name, image in sections().items()}
    names = next(iter(columns.values()))
    print_table("Widget", {name: lambda rows, name=name: rows[name] for name in names}, columns)
    makers = {"Growth": explore_growth, "Losses": explore_losses, "Unrolling": explore_unrolling}
    print_table("Explorer", {"Any control": lambda make: slide(make())}, makers)
