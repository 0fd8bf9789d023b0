"""Seconds (and peak GB) for one section, from Python and from the command line.

python benchmarks/speed.py [WORD...] runs the rows whose names hold one of the words.
"""

import sys
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import (
    FOLDER,
    INBDR,
    SECTIONS,
    Cost,
    apart,
    call,
    command,
    outlines,
    print_table,
    section,
    sections,
    typical,
)

import inbdr_nb

Job = Callable[[], object]


def detect(image: Path) -> Job:
    return lambda: inbdr_nb.detect_rings(image).labels()


def preset(name: str, image: Path) -> Job:
    from presets import steered

    return steered(name, image)


def load_and_save(image: Path) -> Job:
    return lambda: inbdr_nb.load_rings(outlines(image)).save(FOLDER / "copy" / "a.rings.json")


def table(image: Path) -> Job:
    return inbdr_nb.load_rings(outlines(image)).table


def plot(image: Path) -> Job:
    rings = inbdr_nb.load_rings(outlines(image))
    return lambda: rings.plot().figure.savefig(BytesIO())


def evaluate(image: Path) -> Job:
    truth = inbdr_nb.load_rings(outlines(image))
    sigma_px = truth.sigma_px
    found = truth.from_radii(truth.centre, truth.radii() + 1, shape=truth.shape, sigma_px=sigma_px)
    return lambda: inbdr_nb.evaluate(found, truth)


def anatomy(image: Path) -> Job:
    from inbdr_nb.anatomy.by_ring import anatomy_by_ring

    return lambda: anatomy_by_ring(inbdr_nb.load_rings(outlines(image))).table()


def simulate(image: Path) -> Job:
    rings = inbdr_nb.load_rings(outlines(image))
    return partial(inbdr_nb.simulate_stem, kind="thin", size_px=rings.shape[0], n_rings=len(rings))


def warm_cost(make_job: Callable[[Path], Job], image: Path) -> Cost:
    """What a job costs once the smallest section has paid for the imports."""
    make_job(section(*SECTIONS[0]))()
    return typical(partial(call, make_job(image)))


def in_python(make_job: Callable[[Path], Job], *, up_to_rings: int = 300) -> Callable:
    def cost(image: Path) -> Cost | str:
        too_many = int(image.stem.split("_")[1]) > up_to_rings
        return "" if too_many else apart(warm_cost, make_job, image)

    return cost


def from_cold(line: str, image: Path | None = None) -> Cost:
    """A command line, in which IMAGE, RINGS and a new folder OUT are filled in."""

    def run() -> Cost:
        with TemporaryDirectory() as out:
            words = {"inbdr": INBDR, "python": sys.executable, "OUT": out}
            words |= {"IMAGE": image, "RINGS": outlines(image)} if image else {}
            return command(*(words.get(word, word) for word in line.split()))

    return typical(run)


PYTHON = {
    "`detect_rings(file).labels()`": in_python(detect),
    # Their walk stops at 100 rings.
    "The same, `paper` preset": in_python(partial(preset, "paper"), up_to_rings=100),
    "The same, `inbd` preset": in_python(partial(preset, "inbd"), up_to_rings=100),
    "`load_rings`, then `save`": in_python(load_and_save),
    "`table`": in_python(table),
    "`plot`": in_python(plot),
    "`evaluate`": in_python(evaluate),
    "`anatomy_by_ring`": in_python(anatomy),
    "`simulate_stem`": in_python(simulate),
}
EXPORTS = "--export labels --export miscs --export geojson"
COMMANDS = {
    "`inbdr segment`": "inbdr segment IMAGE --out OUT",
    "`inbdr measure`": "inbdr measure RINGS --out OUT",
    "`inbdr measure`, with all exports": f"inbdr measure RINGS --out OUT {EXPORTS}",
    "`inbdr evaluate`": "inbdr evaluate RINGS RINGS",
    "`inbdr cells`": "inbdr cells RINGS --out OUT",
}
STARTS = {
    "`import inbdr_nb`": "python -c __import__('inbdr_nb')",
    "`inbdr --help`": "inbdr --help",
    "`inbdr demo`": "inbdr demo --out OUT",
    "`inbdr simulate`, ten stems": "inbdr simulate --out OUT",
    "`inbdr train --quick`": "inbdr train --out OUT --quick --random-weights",
}

if __name__ == "__main__":
    for title, lines, inputs in (
        ("Without input", STARTS, {"Seconds (GB)": None}),
        ("Command line", COMMANDS, sections()),
    ):
        print_table(title, {name: partial(from_cold, x) for name, x in lines.items()}, inputs)
    print_table("Python", PYTHON, sections())
