"""The command that shows files in a browser."""

import threading
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from imgpca.archiving import earlier_versions
from imgpca.cli import options, streams
from imgpca.cli.help import Command
from imgpca.cli.options import PATH, PIPE
from imgpca.cli.printing import Printer, say
from imgpca.image.limits import Limits
from imgpca.support import wording


@click.command(cls=Command, short_help="Show .pca files in a browser, or make an album to send.")
@click.argument("inputs", metavar="[FILE_OR_FOLDER]...", type=PATH, nargs=-1)
@options.output("FILE.html|FOLDER/", "Write one file to send, or a site to host.")
@click.option(
    "--originals",
    type=PATH,
    metavar="FOLDER",
    help="Compare an archive with what it was made from.",
)
@click.option("--title", metavar="TEXT", help="The page's heading.  [default: the folder's name]")
@click.option(
    "--keep-metadata", is_flag=True, help="With -o, publish it all: places, names, videos."
)
@click.option("--no-open", is_flag=True, help="Print the address, and start no browser.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Listen here.  [default: any free one]"
)
@options.recursive
@options.force
@options.common
def view(
    inputs: tuple[str, ...],
    output: str | None,
    originals: str | None,
    title: str | None,
    keep_metadata: bool,
    no_open: bool,
    port: int,
    recursive: bool,
    force: bool,
    max_pixels: int | None,
    printer: Printer,
) -> None:
    """Open an album of .pca files and ordinary images. With none, it is a viewer to drop files on.

    This shows files as they are. To see how PCA rebuilds an image at each k, use `gallery`.

    \b
    Examples:
      imgpca view small/ -r
      imgpca view archive/ --originals photos/
      imgpca view small/ -r -o album.html --title Summer
    """
    from imgpca.web.viewer.contents import count_left_out, find_album
    from imgpca.web.viewer.server import AlbumServer
    from imgpca.web.viewer.writing import write_album

    if PIPE in (*inputs, output, originals):
        raise click.UsageError("an album is made from files and written to one, so - is no name")
    if originals and len(inputs) != 1:
        raise click.UsageError("--originals goes with one archive")
    if output and port:
        raise click.UsageError("-o starts no server, so --port does not go with it")
    if (
        output
        and not options.names_folder(output)
        and Path(output).suffix.lower() not in ("", ".html", ".htm")
    ):
        raise click.UsageError(f"{output}: an album is a .html file, or a folder that ends in /")
    source = inputs[0] if inputs else None
    server = None
    limits = Limits(max_pixels)
    find = partial(
        find_album, inputs, limits, recursive=recursive, originals=originals, title=title
    )
    with printer.attempt(source):
        if output:
            album = find()
            count = len(album.items)
            page, published = write_album(
                album,
                Path(output),
                force=force,
                keeps_metadata=keep_metadata,
                progress=lambda items: printer.progress(items, count, "Reading pictures"),
            )
            left_out = count_left_out(album, inputs)
            printer.record(source, page, pictures=published, left_out=sum(left_out))
            made = f"Made {page}, with {wording.counted(published, 'picture')}"
            if page == Path(output):
                printer.line(f"{made}, {wording.size(page.stat().st_size)}")
            else:
                printer.line(f"{made}. Put its folder on a web server.")
            _say_left_out(printer, *left_out, recursive or bool(originals))
        else:
            server = AlbumServer(find, port)
            printer.record(
                source, server.address, pictures=sum(item.is_picture for item in server.album.items)
            )
    if server:
        is_plain = not printer.as_json
        printer.finish()
        with server, suppress(KeyboardInterrupt):  # That is how it is meant to end.
            if is_plain:
                streams.send(server.address + "\n")
            if not printer.is_quiet:
                say("note", "the album is open until you press Ctrl-C")
            if not no_open:  # A browser in the terminal would not return.
                threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
            server.serve_forever()


def _say_left_out(printer: Printer, in_subfolders: int, unpaired: int, is_recursive: bool) -> None:
    if in_subfolders:
        where = f"`{earlier_versions.FOLDER}`" if is_recursive else "subfolders; -r takes them in"
        printer.line(f"Left out: {wording.counted(in_subfolders, 'picture')} in {where}.")
    if unpaired:
        printer.line(f"Left out: {wording.counted(unpaired, 'picture')} with no original.")
