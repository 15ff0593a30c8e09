"""Fills in the templates, and writes the page to a file."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from cogdiag import __version__
from cogdiag.data.folders import OutputFile
from cogdiag.data.labels import printable
from cogdiag.errors import InputError


def render(template: str, values: Mapping[str, object]) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("cogdiag.reporting"),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals["version"] = __version__
    return templates


def html_file(path: str | Path, name: str) -> Path:
    """The file to write. Only an HTML file is ever replaced, so no data can be lost to a slip."""
    path = Path(path)
    if path.is_dir() or not (path.suffix or path.exists()):
        return path / f"{name}.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{printable(path)} is no HTML file. Give a name that ends in .html.")
    return path


def write_page(page: str, output: OutputFile) -> Path:
    with output.stage() as temporary:
        temporary.write_text(page, encoding="utf-8")
    return output.path
