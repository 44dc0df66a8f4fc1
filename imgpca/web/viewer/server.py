"""Shows an album to the browsers of this machine."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from imgpca.errors import ImgpcaError
from imgpca.support.threads import free_core
from imgpca.web.viewer.contents import PICTURES, Album, Item
from imgpca.web.viewer.page import decoder_files, page_parts

_LOOPBACK = "127.0.0.1"
_TYPES = {"": "text/html; charset=utf-8", "imgpca.js": "text/javascript; charset=utf-8"}


class AlbumServer(ThreadingHTTPServer):
    """It answers only to the names in a table, so no request can reach any other file."""

    request_queue_size = 64

    def __init__(self, album: Album, port: int = 0) -> None:
        self.root = f"/{secrets.token_urlsafe(16)}/"  # Other users of the machine cannot guess it.
        self._album = album
        places = {f"{PICTURES}/{number}": item for number, item in enumerate(album.items)}
        page = b"".join(page_parts(album, [item.to_json(place) for place, item in places.items()]))
        self.routes: dict[str, Callable[[], bytes]] = {
            "": lambda: page,
            **{name: file.read_bytes for name, file in decoder_files().items()},
            **{place: partial(self._content, item) for place, item in places.items()},
        }
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise ImgpcaError(f"port {port} cannot be used: {error.strerror}") from error
        self.address = f"http://{_LOOPBACK}:{self.server_port}{self.root}"

    def _content(self, item: Item) -> bytes:
        with free_core:
            return item.content(self._album.limits)


class _Handler(BaseHTTPRequestHandler):
    server: AlbumServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # A browser drops what it no longer needs.
            super().handle()

    def do_GET(self) -> None:
        server = self.server
        # A site can point its own name at this machine, but cannot change the name that is sent.
        host = self.headers.get("Host", "").removesuffix(f":{server.server_port}")
        if host not in (_LOOPBACK, "localhost"):
            return self._send(HTTPStatus.FORBIDDEN, b"that is not this server's name")
        path = self.path.partition("?")[0]
        root, name = path[: len(server.root)], path[len(server.root) :]
        is_known = secrets.compare_digest(root.encode(), server.root.encode())
        if not is_known or name not in server.routes:
            return self._send(HTTPStatus.NOT_FOUND, b"there is no such page")
        try:
            content = server.routes[name]()
        except ImgpcaError as error:
            return self._send(HTTPStatus.UNPROCESSABLE_ENTITY, error.cause.encode(errors="replace"))
        self._send(HTTPStatus.OK, content, _TYPES.get(name, "application/octet-stream"))

    def _send(self, status: int, content: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass
