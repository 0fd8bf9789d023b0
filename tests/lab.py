"""JupyterLab on this computer, and a Chromium that drives it."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def until(condition, seconds=60):
    """Wait for something that Python or the browser does in its own time."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


@contextmanager
def lab_server(folder):
    """The address and token of a JupyterLab that serves a folder and keeps its settings there."""
    home = folder / ".jupyter"
    settings = {
        "apputils-extension/notification": {"fetchNews": "false"},
        "notebook-extension/tracker": {"windowingMode": "none"},
        "cell-toolbar-extension/plugin": {"showToolbar": False},
    }
    for name, values in settings.items():
        file = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    places = (
        "JUPYTER_CONFIG_DIR",
        "JUPYTER_RUNTIME_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
        "IPYTHONDIR",
    )
    env = os.environ | dict.fromkeys(places, str(home))
    env |= {"JUPYTERLAB_SETTINGS_DIR": str(home / "settings")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    options += ["--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (home / "log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        file = home / f"jpserver-{server.pid}.json"
        until(lambda: file.exists() and "is running at" in (home / "log").read_text())
        yield json.loads(file.read_bytes())
    finally:
        server.terminate()
        server.wait(30)


class Notebook:
    """An open notebook with a running kernel, which shows one cell at a time."""

    def __init__(self, page, folder):
        self.page, self.folder, self.requests = page, folder, []
        page.on("request", lambda request: self.requests.append(request.url))

    def run(self, code):
        """Run code in the only cell, and return its output area."""
        self.page.evaluate(
            """async code => {
                const panel = jupyterapp.shell.currentWidget;
                await panel.sessionContext.ready;
                panel.content.activeCellIndex = 0;
                panel.content.activeCell.model.sharedModel.setSource(code);
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            code,
        )
        output = self.page.locator(".jp-OutputArea").first
        assert "Traceback" not in output.inner_text(), output.inner_text()
        return output

    def ranges(self):
        """(left, right, bottom, top) of what the newest viewer shows, in the image's pixels."""
        return self.page.evaluate(
            """() => {
                const {x_range: x, y_range: y} = Bokeh.documents.at(-1).roots()[0];
                return [x.start, x.end, y.start, y.end];
            }"""
        )

    def on_screen(self, point):
        """Where a point of the image is in the window."""
        (left, right, bottom, top), canvas = self.ranges(), self.page.locator(".bk-events")
        canvas.scroll_into_view_if_needed()
        box = canvas.bounding_box()
        x, y = (point[0] - left) / (right - left), (point[1] - top) / (bottom - top)
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def tap(self, point):
        self.page.wait_for_timeout(350)  # Any sooner, it would be half of a double click.
        self.page.mouse.click(*self.on_screen(point))

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()


@contextmanager
def open_notebook(folder: Path):
    """A blank notebook in JupyterLab, in headless Chromium."""
    chromium = shutil.which("chromium")
    assert chromium, "the browser tests need `chromium` on the PATH"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    blank = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()], metadata=kernel)
    nbformat.write(blank, folder / "test.ipynb")
    with lab_server(folder) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1250, "height": 1000})
        page.set_default_timeout(60_000)
        notebook = Notebook(page, folder)
        page.goto(f"{server['url']}doc/tree/test.ipynb?token={server['token']}")
        page.get_by_text("| Idle").wait_for()
        page.evaluate("jupyterapp.shell.collapseLeft()")
        yield notebook
        browser.close()
