"""The reference page names every command, option, model and public name, and none that is gone."""

import inspect
import re
from pathlib import Path

import pytest

import cogdiag as cd
from cogdiag.cli.app import build_app
from cogdiag.models.registry import PRESETS

PAGE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
APP = build_app()
COMMANDS = [name for name in APP if not name.startswith("-")]


def options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def rows(start):
    return "\n".join(line for line in PAGE.splitlines() if line.startswith(f"| {start}"))


def group(name):
    """A group's first row, and those that follow with an empty first cell."""
    return re.search(rf"^\| \*{name}\* .*(\n\| \| .*)*", PAGE, re.M).group()


def test_it_lists_the_commands():
    assert set(re.findall(r"^\| `cogdiag (\w+)", PAGE, re.M)) == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_it_lists_the_options_of(command):
    own = rows(f"`cogdiag {command} ")
    listed = options(" ".join([own, *map(group, re.findall(r"\*(\w+)\*", own))]))
    arguments = APP[command].assemble_argument_collection()
    assert listed == options(" ".join(name for a in arguments if a.show for name in a.names))


def test_it_lists_the_public_names_and_models():
    assert {*cd.__all__, *PRESETS} - set(re.findall(r"`([\w-]+)[`(]", PAGE)) == set()


def test_its_signatures_are_real():
    signatures = re.findall(r"`(\w+)\(([^`]*)\)`", rows("`"))
    public = [(name, text) for name, text in signatures if name in cd.__all__]
    assert len(public) > len(cd.__all__) / 2
    for name, text in public:
        real = inspect.signature(getattr(cd, name)).parameters
        for argument, default in re.findall(r"(?:^|, )([a-z_]+)(?:=(\(.*?\)|[^,]+))?", text):
            assert argument in real, name
            assert not default or repr(real[argument].default) == default.replace('"', "'"), name


@pytest.mark.parametrize("name", cd.__all__)
def test_public_functions_document_their_arguments_and_result(name):
    public = getattr(cd, name)
    if inspect.isclass(public) or inspect.ismodule(public):
        assert public.__doc__
        return
    docstring = inspect.getdoc(public if inspect.isfunction(public) else public.__call__)
    documented = re.findall(r"^    (\w+):", docstring, re.M)
    assert set(inspect.signature(public).parameters) <= set(documented)
    assert "\nReturns:\n" in docstring
