"""Every example in the README and the docs is run, in the order of its page."""

import dataclasses
import doctest
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import imgpca
from imgpca.cli import main
from scripts import make_api_page
from tests.samples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_A_NEW_ENVIRONMENT = re.compile(r"python3 -m venv \.venv && .* && \.venv/bin/")


def examples(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def assert_shows(printed, shown):
    """The encoder's choices, and so its last digits, may differ between machines."""
    number = r"\d+(?:,\d{3})*(?:\.\d+)?"
    lines = [[" ".join(line.split()) for line in text.splitlines()] for text in (printed, shown)]
    for line, wanted in zip(*lines, strict=True):
        assert re.sub(number, "0", line) == re.sub(number, "0", wanted)
        for found, stated in zip(
            re.finditer(number, line), re.findall(number, wanted), strict=True
        ):
            rests_on_one_pixel = line[: found.start()].lower().endswith("largest error ")
            share = (
                0.2 if rests_on_one_pixel else 0.004 if " dB" in line[found.end() :][:3] else 0.02
            )
            last_digit = 1.01 * 10.0 ** -len(stated.partition(".")[2]) if "." in stated else 0
            value, expected = (float(each.replace(",", "")) for each in (found[0], stated))
            assert value == pytest.approx(expected, rel=share, abs=last_digit), line


def test_a_wrong_figure_in_an_example_is_caught():
    assert_shows("a.png: 23,796 bytes, 35.74 dB", "a.png: 23,900 bytes, 35.70 dB")
    for wrong in ("a.png: 25,000 bytes, 35.74 dB", "a.png: 23,796 bytes, 36.10 dB"):
        with pytest.raises(AssertionError):
            assert_shows("a.png: 23,796 bytes, 35.74 dB", wrong)


def run_command(line):
    if "/pytest" in line:
        assert line in (ROOT / ".ci/run").read_text()
        return None
    if re.fullmatch(r"imgpca [^|<>]*", line):  # A new process would take longer than its work.
        run = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
        assert run.exit_code == 0, run.output
        return run.stdout
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-o", "pipefail", "-c", IN_A_NEW_ENVIRONMENT.sub("", line)]
    return subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    for folder in ("images", "scripts"):
        shutil.copytree(ROOT / folder, folder)
    os.symlink(ROOT / "tests", "tests")
    names, runner = {}, doctest.DocTestRunner(verbose=False)
    for language, text in examples(page):
        assert language in ("sh", "bat", "console", "pycon", "mermaid", "html")
        if language == "sh":
            for line in text.splitlines():
                run_command(line)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                assert_shows(run_command(line), shown)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert runner.run(session, clear_globs=False).failed == 0
            names = session.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r'(?:\]\(|src=")([\w./-]+)(?:#[\w-]+)?[)"]', prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_usarrests_script(public_data):
    command = [sys.executable, ROOT / "scripts/usarrests.py", public_data / "USArrests.csv"]
    assert "0.0417, 0.9952, 0.0463, 0.0752" in subprocess.check_output(command, text=True)
    assert Path("usarrests.png").stat().st_size > 10_000


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_figures_with_no_set_up():
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "docs/pca.ipynb", 4)
    text = "".join(cell.source for cell in notebook.cells)
    answers = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(answers) == text.count("<details>") == 6
    notebook.cells += map(nbformat.v4.new_code_cell, answers)
    nbclient.NotebookClient(notebook, timeout=600).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/png" in each for each in shown) == 7


def test_the_api_page_is_current():
    assert make_api_page.PAGE.read_text("utf-8") == make_api_page.page_text()


def documented(thing, heading):
    entries = make_api_page.entries_of(make_api_page.sections_of(thing).get(heading, ""))
    return {name for names, _, _ in entries for name in names}


@pytest.mark.parametrize("name", imgpca.__all__)
def test_every_argument_and_attribute_is_described_and_every_function_has_an_example(name):
    thing = getattr(imgpca, name)
    functions = [thing] if inspect.isfunction(thing) else make_api_page.methods_of(thing).values()
    assert all("Examples" in make_api_page.sections_of(function) for function in functions)
    if inspect.isfunction(thing):
        assert documented(thing, "Parameters") == set(inspect.signature(thing).parameters)
    elif dataclasses.is_dataclass(thing):
        members = {field.name for field in dataclasses.fields(thing)} | set(vars(thing))
        attributes = {each for each in members if each[0] != "_"} - set(
            make_api_page.methods_of(thing)
        )
        assert documented(thing, "Attributes") == attributes


def test_the_worked_example_lists_the_bytes_of_its_file():
    page = (ROOT / "docs/format.md").read_text("utf-8").partition("### 2.1")[2]
    listed = re.findall(r"^\| `([0-9A-F ]+)` \|", page.partition("## 3.")[0], re.MULTILINE)
    assert (
        bytes.fromhex("".join(listed))
        == (ROOT / "tests/golden/valid/worked-example.pca").read_bytes()
    )


def test_windows_has_the_same_two_commands():
    blocks = examples(ROOT / "README.md")
    [windows] = [text for language, text in blocks if language == "bat"]
    expected = "".join(text for _, text in blocks[:2])
    for ours, theirs in (
        ("python3", "py"),
        (".venv/bin/", ".venv\\Scripts\\"),
        ('"', ""),
        ("/", ""),
    ):
        expected = expected.replace(ours, theirs)
    assert windows.splitlines() == [f'cmd /c "{line}"' for line in expected.splitlines()]
