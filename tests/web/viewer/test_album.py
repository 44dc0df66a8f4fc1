import http.client
import json
import os
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

import imgpca
from tests.samples import COMMAND, PHOTO, ROOT, TEXT
from tests.systems import native, windows_lacks
from tests.web.viewer.albums import server_of


def test_the_server_gives_only_its_pictures_and_only_to_its_own_name(serving, photo, monkeypatch):
    monkeypatch.delattr("socket.getfqdn")  # On macOS, it can stall.
    Path("secret.txt").write_text("secret")
    server = serving(server_of("."))

    def get(path, host=f"localhost:{server.server_address[1]}"):
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request("GET", path, headers={"Host": host})
        with connection.getresponse() as response:
            return response.status, response.read()

    assert server.server_address[0] == "127.0.0.1" and len(server.root) > 20
    assert get(f"{server.root}pictures/0") == (200, photo.read_bytes())
    for tunnel in ("localhost:9", "127.0.0.1:8000", "[::1]:8000", "localhost"):
        assert get(f"{server.root}pictures/0", tunnel)[0] == 200
    for other in ("example.com", "localhost.example.com", "localhost:9@example.com", ""):
        assert get(f"{server.root}pictures/0", other)[0] == 403
    assert get(f"{server.root}pictures/0.original")[0] == 404
    for path in ("secret.txt", "pictures/1", "pictures/../secret.txt", "../secret.txt"):
        assert get(server.root + path)[0] == get(f"/{path}")[0] == 404
    assert get("/")[0] == get("/pictures/0")[0] == 404
    photo.unlink()
    assert get(f"{server.root}pictures/0") == (422, b"No such file or directory")
    with pytest.raises(imgpca.ImgpcaError, match="cannot be used"):
        server_of(port=server.server_address[1])


@windows_lacks("signals between processes")
def test_the_address_comes_first_and_ctrl_c_stops_it(photo):
    with subprocess.Popen(
        [*COMMAND, "view", photo, "--no-open", "--quiet"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"photo.png" in opener.open(process.stdout.readline().strip()).read()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_one_file_carries_the_dictionary_only_if_it_may_need_it():
    imgpca.compress(TEXT, "text.pca")
    assert imgpca.album("text.pca", "a.html").stat().st_size < 200_000
    assert 3e6 < imgpca.album([], "b.html").stat().st_size < 4.5e6


def test_a_site_holds_the_real_files_and_replaces_only_its_own(cli):
    os.mkdir("other")
    for path in ("a.pca", "other/a.pca"):
        imgpca.compress(PHOTO, path, k=len(path))
    cli("view", "a.pca", "other/a.pca", "-o", "site/")
    assert Path("site/pictures/a (2).pca").read_bytes() == Path("other/a.pca").read_bytes()
    cli("view", ".", "-r", "-o", "site/", status=1)
    [result] = json.loads(cli("view", ".", "-r", "-o", "site/", "-f", "--json").stdout)["results"]
    assert (result["output"], result["pictures"]) == (native("site/index.html"), 2)
    assert sorted(os.listdir("site/pictures")) == ["a.pca", "other"]
    assert "no pictures" in cli("view", "site", "-o", "b.html", status=1).stderr
    cli("view", "a.pca", "-o", "album.png", status=2)
