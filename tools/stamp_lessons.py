"""Writes each lesson's set-up cell and Colab badge from `repository` in settings.ini.

It also clears the lessons' outputs: participants start from a blank page.
"""

import json
import re
from configparser import ConfigParser
from pathlib import Path

SETUP = """\
# Run this first. It installs inbdr_nb if it is missing, and turns on Colab's widgets.
import sys
from glob import glob
from importlib.util import find_spec

if not find_spec("inbdr_nb"):
    source = max(glob("inbdr_nb-*.whl"), default="{source}")
    if not source:
        raise RuntimeError("Put the inbdr_nb wheel in the folder on the left, and run this again.")
    %pip install --quiet "{{source}}"
if not find_spec("jupyter_bokeh"):  # Without --no-deps, it would replace Colab's ipywidgets.
    %pip install --quiet --no-deps jupyter_bokeh
if "google.colab" in sys.modules:
    from google.colab import output

    output.enable_custom_widget_manager()"""
COLAB = "https://colab.research.google.com"


def badge(repository: str, path: str) -> str:
    """A link that opens a notebook in Colab, which can do so only from GitHub."""
    if not (match := re.fullmatch(r"https://github\.com/(.+?)(\.git)?/?", repository)):
        return ""
    picture = f"![Open in Colab]({COLAB}/assets/colab-badge.svg)"
    return f"\n\n[{picture}]({COLAB}/github/{match[1]}/blob/main/{path})"


def stamp(root: Path) -> None:
    """Bring the lessons of a checkout up to date."""
    settings = ConfigParser()
    settings.read(root / "settings.ini", encoding="utf-8")
    repository = settings["DEFAULT"]["repository"]
    for file in sorted(root.glob("nbs/workshop/*.ipynb")):
        notebook = json.loads(file.read_bytes())
        title, setup = notebook["cells"][:2]
        text = "".join(title["source"]).partition("\n\n[![Open in Colab]")[0]
        text += badge(repository, file.relative_to(root).as_posix())
        title["source"] = text.splitlines(keepends=True)
        code = SETUP.format(source=repository and f"git+{repository}")
        setup["source"] = code.splitlines(keepends=True)
        for cell in notebook["cells"]:
            cell |= {"outputs": []} if cell["cell_type"] == "code" else {}
        text = json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True)
        file.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    stamp(Path.cwd())
