"""Every example in the README and the docs is run, in the order of its page."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.samples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_A_NEW_ENVIRONMENT = re.compile(r"python3 -m venv \.venv && .* && \.venv/bin/")


def examples(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_command(line):
    if line.endswith("pytest"):
        assert line in (ROOT / ".ci/run").read_text()
        return
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-o", "pipefail", "-c", IN_A_NEW_ENVIRONMENT.sub("", line)]
    subprocess.run(command, env=os.environ | {"PATH": path}, check=True)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    for folder in ("images", "scripts"):
        shutil.copytree(ROOT / folder, folder)
    Image.open("images/hubble.png").reduce(4).save("images/hubble.png")  # No figure rests on it.
    names, runner = {}, doctest.DocTestRunner(verbose=False)
    for language, text in examples(page):
        assert language in ("sh", "pycon")
        if language == "sh":
            for line in text.splitlines():
                run_command(line)
        else:
            session = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert runner.run(session, clear_globs=False).failed == 0
            names = session.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")([\w./-]+)(?:#[\w-]+)?[)"]', page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_usarrests_script(public_data):
    command = [sys.executable, ROOT / "scripts/usarrests.py", public_data / "USArrests.csv"]
    assert "0.0417, 0.9952, 0.0463, 0.0752" in subprocess.check_output(command, text=True)
    assert Path("usarrests.png").stat().st_size > 10_000


def test_the_notebook_runs_and_shows_its_figures_with_no_set_up():
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "docs/pca.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=600).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/png" in each for each in shown) == 5
