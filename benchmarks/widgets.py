"""How soon the widgets answer, on simulated sections: python benchmarks/widgets.py

Each time runs from a control's change in Python to the message for the browser being ready.
"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from inbdr_nb import detect_rings, edit_rings, simulate_stem
from inbdr_nb.edit.lines import point_on
from inbdr_nb.explore.controls import Explorer
from inbdr_nb.explore.grow import explore_growth
from inbdr_nb.explore.loop import explore_loop
from inbdr_nb.explore.losses import explore_losses
from inbdr_nb.explore.metrics import explore_metrics
from inbdr_nb.explore.polar import explore_polar
from inbdr_nb.explore.unrolling import explore_unrolling


def report(name: str, action: Callable[[Any], object], cases: Iterable[Any]) -> None:
    """Print the median and the longest time of an action."""
    times = []
    for case in cases:
        start = time.perf_counter()
        action(case)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{name:24}{np.median(times):6.0f} ms, at most {max(times):5.0f}", flush=True)


def slide(name: str, explorer: Explorer) -> None:
    """Move every control to both of its ends, and back."""
    moves = []
    for control in explorer.controls.values():
        values = control.options if hasattr(control, "options") else (control.min, control.max)
        others = [value for value in values if value != control.value]
        moves += [(control, value) for value in (*others, control.value)]
    report(name, lambda move: setattr(move[0], "value", move[1]), moves)


def explorers(image: Path) -> None:
    """The six explorers."""
    rings = detect_rings(image)
    polar = explore_polar(rings)
    slide("Grow a stem", explore_growth())
    slide("Polar transform", polar.strip)
    report("Polar transform, tap", polar.viewer.on_tap, rings.centre + np.arange(5)[:, None])
    slide("Loop", explore_loop(rings))
    slide("Losses", explore_losses())
    slide("Unrolling", explore_unrolling())
    slide("Metrics", explore_metrics(rings))


def editor(image: Path) -> None:
    """The editor's tools."""
    opened = []
    report("Editor: detect and open", lambda file: opened.append(edit_rings(file)), [image])
    edit, rings = opened[0], opened[0].review.rings
    points = [point_on(rings, ring, ring) + 5 for ring in range(2, len(rings), len(rings) // 6)]
    report("Zoom", lambda point: edit.viewer.look_at(point, 800), points)
    report("Next doubt", lambda _: edit.buttons["Next doubt"].click(), range(3))
    report("Looks right", lambda _: edit.buttons["Looks right"].click(), range(5))
    for tool in ("Pull", "Delete", "Add"):
        edit.tool.value = tool
        report(tool, edit.viewer.on_tap, points)
    report("Undo", lambda _: edit.buttons["Undo"].click(), range(18))
    edit.chosen = 2
    report("Detect outward", lambda _: edit.buttons["Detect outward"].click(), range(2))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for size_px, n_rings in ((4000, 30), (10_000, 60)):
            print(f"\n{size_px} px, {n_rings} rings")
            file = Path(folder) / f"{size_px}.jpg"
            simulate_stem(8100, kind="thin", n_rings=n_rings, size_px=size_px).save_image(file)
            if size_px == 4000:
                explorers(file)
            editor(file)
