"""What the speed benchmarks share: their inputs, two kinds of clock, and the table.

The inputs are simulated, with seeds that nothing else uses, and are kept in runs/speed.
"""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import psutil

FOLDER = Path(__file__).parents[1] / "runs" / "speed"
SECTIONS = [(600, 3), (3700, 3), (3700, 30), (12_000, 30), (12_000, 300)]  # Pixels, rings
INBDR = Path(sys.executable).with_name("inbdr")


def apart(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function in a new process, so that it finds nothing cached and leaves no memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def write_section(image: Path, size_px: int, n_rings: int) -> None:
    """A thin section, and its true outlines with a sigma, as if they had all been detected."""
    import numpy as np

    from inbdr_nb import simulate_stem

    stem = simulate_stem(9100 + n_rings, kind="thin", size_px=size_px, n_rings=n_rings)
    rings = replace(stem.rings, sigma_px=tuple(np.ones((n_rings, 720))), last_year=2024)
    replace(stem, rings=rings.with_scale(2)).save(image)


def section(size_px: int, n_rings: int) -> Path:
    """The image of one of the SECTIONS. Its outlines lie beside it."""
    image = FOLDER / f"{size_px}px_{n_rings}.jpg"
    if not outlines(image).exists():
        apart(write_section, image, size_px, n_rings)
    return image


def outlines(image: Path) -> Path:
    return image.with_suffix(".rings.json")


def sections() -> dict[str, Path]:
    return {f"{size:,} px, {n} rings": section(size, n) for size, n in SECTIONS}


@dataclass(frozen=True)
class Cost:
    """The time on the clock, and the peak of resident memory."""

    seconds: float
    gb: float

    def __str__(self) -> str:
        digits = 3 if self.seconds < 0.1 else 2 if self.seconds < 1 else int(self.seconds < 10)
        return f"{self.seconds:.{digits}f} ({self.gb:.1f})"


def typical(run: Callable[[], Cost]) -> Cost:
    """The median of three runs, or of as many as begin within five seconds."""
    costs = [run()]
    while len(costs) < 3 and sum(cost.seconds for cost in costs) < 5:
        costs.append(run())
    return Cost(median(cost.seconds for cost in costs), max(cost.gb for cost in costs))


def peak_gb() -> float:
    """The most memory that this process has held. Linux only."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e6


def call(job: Callable[[], object]) -> Cost:
    """One call in this process."""
    start = time.perf_counter()
    job()
    return Cost(time.perf_counter() - start, peak_gb())


def command(*words: object) -> Cost:
    """One command from a cold start. The memory is that of all its processes, added together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(True)]))
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{words} failed.")
    return Cost(time.perf_counter() - start, peak / 1e9)


def wanted(name: str) -> bool:
    """Whether a row is asked for. Words on the command line choose rows; none, all."""
    return not sys.argv[1:] or any(word in name for word in sys.argv[1:])


def print_row(name: str, cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, [name, *cells]))} |", flush=True)


def print_header(title: str, columns: Sequence[str]) -> None:
    print()
    print_row(title, columns)
    print("|---" * (len(columns) + 1) + "|")


def print_table(
    title: str, rows: Mapping[str, Callable[[Any], object]], inputs: Mapping[str, Any]
) -> None:
    """A Markdown table of what each row's function says of each input."""
    print_header(title, list(inputs))
    for name in filter(wanted, rows):
        print_row(name, map(rows[name], inputs.values()))
