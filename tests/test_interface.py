"""Pins the public names, arguments, fields, flags and JSON keys. Each change must be deliberate."""

import dataclasses
import inspect
import json
from pathlib import Path

import imgpca
from imgpca.cli import main

COMMANDS = (
    "reconstruct photo.png -k 2",
    "grid photo.png -k 2",
    "gallery photo.png -k 2",
    "bands photo.png",
    "eigenimages photo.png photo.png photo.png -k 1",
    "denoise photo.png",
    "explain photo.png",
    "animate photo.png -k 2",
    "compress photo.png -k 2",
    "decompress photo.png.pca -o back.png",
    "verify photo.png.pca --originals photo.png",
    "view photo.png.pca -o album.html",
    "compare photo.png back.png",
    "info photo.png.pca",
    "warm",
    "archive gallery/pages -o kept --lossless",
    "archive gallery/pages -o kept --dry-run",
    "restore kept -o again",
)


def arguments(name, function):
    yield f"{name}()"
    for index, argument in enumerate(inspect.signature(function).parameters.values()):
        place = "*" if argument.kind is argument.KEYWORD_ONLY else index
        default = "" if argument.default is argument.empty else f"={argument.default!r}"
        yield f"{name}({place}: {argument.name}{default})"


def python_interface():
    for name in imgpca.__all__:
        thing = getattr(imgpca, name)
        if not inspect.isclass(thing):
            yield from arguments(name, thing)
        elif issubclass(thing, Exception):
            yield from (f"{name} is a {base.__name__}" for base in thing.__bases__)
        else:
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            members = dict.fromkeys(field.name for field in fields) | vars(thing)
            for member, value in members.items():
                if not member.startswith("_"):
                    full = f"{name}.{member}"
                    yield from arguments(full, value) if inspect.isfunction(value) else [full]


def keys(value, path):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield from keys(value[0], path)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from keys(inner, f"{path}.{key}")
    else:
        yield path


def command_interface(cli):
    for name, command in main.commands.items():
        yield from (
            f"imgpca {name} {flag}"
            for option in command.params
            for flag in option.opts
            if flag[0] == "-"
        )
    for command in COMMANDS:
        yield from keys(
            json.loads(cli(*command.split(), "--json").stdout), f"{command.split()[0]} json"
        )
    yield from keys(json.loads(Path("gallery/metrics.json").read_text()), "metrics.json")
    yield "metrics.csv " + Path("gallery/metrics.csv").read_text().splitlines()[0]


def test_the_interface_is_the_pinned_one(cli, photo):
    pinned = Path(__file__).with_name("interface.txt").read_text().splitlines()
    assert {*python_interface(), *command_interface(cli)} == set(pinned)
