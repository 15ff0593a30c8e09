"""The manual's examples run, in the order of their page, starting in an empty folder.

CONTRIBUTING.md says what each kind of fenced block means.
"""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pytest

from cogdiag.cli.app import build_app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN, NOT_RUN = ("python", "sh", "r"), ("console", "text")


class Block(NamedTuple):
    place: str
    language: str
    slow: bool
    data_set: str
    code: str


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for found in re.finditer(r"^ *```(.*?)\n(.*?)^ *```", text, re.M | re.S):
        place = f"{page.name}, line {len(text[: found.start()].splitlines()) + 1}"
        fence = re.fullmatch(rf"({'|'.join(RUN + NOT_RUN)})( slow)?(?: data=(\w+))?", found[1])
        assert fence, f"{place}: unknown kind of block"
        yield Block(place, fence[1], bool(fence[2]), fence[3], found[2])


def commands(code):
    """Each command's words."""
    for line in code.replace("\\\n", "").splitlines():
        parts = groupby(shlex.split(line, comments=True), "&&".__eq__)
        yield from (list(words) for joins, words in parts if not joins)


def run_shell(block):
    """In this process, so that commands share their compiled code."""
    for program, *arguments in commands(block.code):
        if program == "cd":
            os.chdir(*arguments)
        else:
            assert program == "cogdiag", block.place
            assert main(arguments) == 0, block.place


def run_r(block, monkeypatch):
    if not (rscript := shutil.which("Rscript")):
        pytest.skip("R is not installed")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    subprocess.run([rscript, "-"], input=block.code, text=True, check=True)


def runs():
    """A page's quick examples; and, if it has slow ones, all of them."""
    for page in PAGES:
        examples = [block for block in blocks(page) if block.language in RUN]
        if quick := [block for block in examples if not block.slow]:
            yield pytest.param(quick, id=page.name)
        if quick != examples:
            yield pytest.param(examples, id=f"{page.name}-all", marks=pytest.mark.slow)


@pytest.mark.parametrize("examples", list(runs()))
def test_the_examples_run(examples, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in examples:
        if block.data_set:
            source = request.getfixturevalue("real_data") / block.data_set
            (folder := tmp_path / block.data_set).mkdir(exist_ok=True)
            for table in source.glob("*.csv"):
                shutil.copy(table, folder)
            os.chdir(folder)
        if block.language == "python":
            exec(compile(block.code, block.place, "exec"), names)
        elif block.language == "sh":
            run_shell(block)
        else:
            run_r(block, monkeypatch)


@pytest.fixture(scope="module")
def app():
    return build_app()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_are_not_run_here_still_parse(page, app):
    for block in blocks(page):
        if block.language in ("sh", "console"):
            for program, *arguments in commands(block.code):
                if Path(program).name == "cogdiag":
                    app.parse_args(arguments, exit_on_error=False)
                elif Path(program).name in ("uv", "uvx") and "cogdiag" in arguments:
                    start = arguments.index("cogdiag") + 1
                    app.parse_args(arguments[start:], exit_on_error=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_synopses_name_real_commands_and_options(page, app):
    text = page.read_text(encoding="utf-8")
    for command, rest in re.findall(
        r"(?:`|^)cogdiag ([a-z]+)( [^`\n]*--[^`\n]*|(?=`))", text, re.M
    ):
        arguments = app[command].assemble_argument_collection()
        real = {name for argument in arguments for name in argument.names}
        assert set(re.findall(r"--[a-z-]+", rest)) <= real, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
