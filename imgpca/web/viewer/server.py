"""Shows an album to the browsers of this machine."""

import json
import re
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from imgpca.api.decompressing import ORIGINAL, DecompressOptions
from imgpca.errors import ImgpcaError, collect_warnings
from imgpca.image.limits import Limits
from imgpca.support.threads import free_core
from imgpca.web.viewer.comparing import change_of, original_of
from imgpca.web.viewer.contents import PICTURES, Album, Item, state_of
from imgpca.web.viewer.page import decoder_files, page_parts

_LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_TEXT = "text/plain; charset=utf-8"
_TYPES = {"imgpca.js": "text/javascript; charset=utf-8"}


class Answer(NamedTuple):
    content: bytes
    kind: str = "application/octet-stream"
    facts: dict[str, Any] | None = None
    """What the page should know of the content."""


def _saved(form: str, item: Item, limits: Limits) -> Answer:
    """Answer with what `decompress` writes, with its name and its warnings."""
    decompress_options = DecompressOptions(form, max_pixels=limits.max_pixels, expects_loss=True)
    with collect_warnings() as notes:
        data = decompress_options.read(item.path)
        path, suffix = decompress_options.path_and_suffix(Path(item.name), data)
        content, _ = decompress_options.image_bytes(data, suffix)
    return Answer(content, facts={"name": path.as_posix(), "notes": [n.cause for n in notes]})


_OF_ANY_PICTURE: dict[str, Callable[[Item, Limits], Answer]] = {
    "": lambda item, limits: Answer(item.content(limits)),
    "file": lambda item, _: Answer(item.file()),
    "as-png": partial(_saved, "png"),
    "as-tiff": partial(_saved, "tiff"),
    "as-jpeg": partial(_saved, "jpeg"),
    "as-original": partial(_saved, ORIGINAL),
}


class AlbumServer(ThreadingTCPServer):
    """Serves an album. It knows only the names in its tables, so no other file is reached.

    It is no `HTTPServer`, which looks up the machine's name as it starts. On macOS that can stall.
    """

    request_queue_size = 64
    allow_reuse_address = daemon_threads = True

    def __init__(self, find_album: Callable[[], Album], port: int = 0) -> None:
        self.root = f"/{secrets.token_urlsafe(16)}/"  # Other users of the machine cannot guess it.
        self._find_album = find_album
        self._lock = threading.Lock()
        # A file keeps its place, since old pages may be open.
        self._places: dict[tuple[str, Path], str] = {}
        self._items: dict[str, Item] = {}
        self.album = self._look_again()
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise ImgpcaError(f"port {port} cannot be used: {error.strerror}") from error
        self.address = f"http://{_LOOPBACK}:{self.server_address[1]}{self.root}"

    def _look_again(self) -> Album:
        album = self._find_album()
        with self._lock:
            for item in album.items:
                key = (item.name, item.path)
                place = self._places.setdefault(key, f"{PICTURES}/{len(self._places)}")
                self._items[place] = item
        return album

    def answer(self, name: str) -> Answer | None:
        if not name:
            album = self._look_again()
            pictures = [
                item.to_json(self._places[item.name, item.path])
                | ({"change": change_of(item, album)} if item.is_absent else {})
                for item in album.items
            ]
            page = b"".join(page_parts(album, pictures, is_served=True))
            return Answer(page, "text/html; charset=utf-8")
        if name == "state":
            return Answer(state_of(self.album.compared).encode(), _TEXT)
        if file := decoder_files().get(name):
            return Answer(file.read_bytes(), _TYPES.get(name, "application/octet-stream"))
        place, _, part = name.partition(".")
        item = self._items.get(place)
        with free_core:
            if item and (make := _OF_ANY_PICTURE.get(part)):
                return make(item, self.album.limits)
            if item and item.original and item.is_picture and part == "original":
                return Answer(original_of(item, self.album.limits))
            if item and item.check and part == "change":
                return Answer(json.dumps(change_of(item, self.album)).encode())
        return None


class _Handler(BaseHTTPRequestHandler):
    server: AlbumServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # A browser drops what it no longer needs.
            super().handle()

    def do_GET(self) -> None:
        server = self.server
        # A site can point its own name at this machine, but cannot change the name that is sent.
        # The port may be any, since a tunnel has its own.
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            return self._refuse(HTTPStatus.FORBIDDEN, "that is not this server's name")
        path = self.path.partition("?")[0]
        root, name = path[: len(server.root)], path[len(server.root) :]
        try:
            is_known = secrets.compare_digest(root.encode(), server.root.encode())
            answer = server.answer(name) if is_known else None
        except ImgpcaError as error:
            return self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, error.cause)
        if answer is None:
            return self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")
        self._send(HTTPStatus.OK, answer)

    def _refuse(self, status: int, cause: str) -> None:
        self._send(status, Answer(cause.encode(errors="replace"), _TEXT))

    def _send(self, status: int, answer: Answer) -> None:
        self.send_response(status)
        self.send_header("Content-Type", answer.kind)
        self.send_header("Content-Length", str(len(answer.content)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        if answer.facts:
            self.send_header("Imgpca-Facts", json.dumps(answer.facts))
        self.end_headers()
        self.wfile.write(answer.content)

    def log_message(self, *_: Any) -> None:
        pass
