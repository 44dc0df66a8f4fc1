"""Writes docs/api.md from the docstrings of the public names. A test checks that it is current."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imgpca

PAGE = Path(__file__).parents[1] / "docs/api.md"
OPENING = """\
# The Python API

This page describes every public name. `python scripts/make_api_page.py` makes it from the
docstrings, so `help(imgpca.encode)` shows the same text. The examples run in a clone, after:

```pycon
>>> import imgpca
>>> import numpy as np
```
"""


def sections_of(thing: Any) -> dict[str, str]:
    """A numpydoc docstring's sections by their headings. Its opening has the heading ""."""
    opening, *rest = re.split(r"^(\w+)\n-+\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries_of(section: str) -> Iterator[tuple[list[str], str, str]]:
    """The names, the type and the description of each entry."""
    for head, description in re.findall(r"^(\S.*)\n?((?: .*\n?)*)", section, re.MULTILINE):
        names, _, kind = head.partition(" : ")
        yield names.split(", "), kind, " ".join(description.split())


def methods_of(kind: type) -> dict[str, Any]:
    members = vars(kind).items()
    return {name: value for name, value in members if inspect.isfunction(value) and name[0] != "_"}


def call_of(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return textwrap.fill(f"`{name}{inspect.Signature(bare)}`", 120)


def paragraphs_of(name: str, thing: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if inspect.isfunction(thing):
        yield call_of(name.rpartition(".")[2], thing)
    for heading, text in sections_of(thing).items():
        if heading == "":
            yield text.strip()
        elif heading == "Examples":
            yield f"```pycon\n{text.strip()}\n```"
        else:
            rows = (
                f"| {', '.join(f'`{each}`' for each in names)} | {kind} | {description} |"
                for names, kind, description in entries_of(text)
            )
            yield "\n".join([f"| {heading} | Type | Meaning |", "|---|---|---|", *rows])
    for method_name, method in methods_of(thing).items() if inspect.isclass(thing) else ():
        yield from paragraphs_of(f"{name}.{method_name}", method, level + 1)


def page_text() -> str:
    public = {name: getattr(imgpca, name) for name in imgpca.__all__}
    functions = {name: each for name, each in public.items() if inspect.isfunction(each)}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    errors = {name: each for name, each in classes.items() if issubclass(each, Exception)}
    results = {name: each for name, each in classes.items() if name not in errors}
    parts = [OPENING.strip()]
    for heading, things in (("Functions", functions), ("Results", results)):
        parts += [f"## {heading}", ", ".join(f"[{name}](#{name.lower()})" for name in things)]
        parts += [part for name in things for part in paragraphs_of(name, things[name], 3)]
    rows = (
        f"| `{name}` | {', '.join(base.__name__ for base in kind.__bases__)} | {kind.__doc__} |"
        for name, kind in errors.items()
    )
    table = "\n".join(["| Name | Is a | Meaning |", "|---|---|---|", *rows])
    return "\n\n".join([*parts, "## Errors and warnings", table]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page_text(), "utf-8")
