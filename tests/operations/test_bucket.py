import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.curators import admin_client
from benchmarks.servers import Api, Indexer, check_findings, until
from benchmarks.service import borso, settle
from borso.catalog.bucket import BucketStore, _client
from borso.catalog.store import FolderStore, original_key
from borso.errors import Unavailable
from tests.operations.services import Seaweed, upload
from tests.pictures import jpeg


@pytest.fixture
def seaweed(tmp_path, monkeypatch):
    """Only processes started after this know its address, so no shared decoder may be used."""
    server = Seaweed(tmp_path / "seaweed")
    use_only(server.variables, monkeypatch)
    with server:
        yield server


def use_only(variables, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def behaves_as_a_store(store, tmp_path):
    large, odd = os.urandom(12 << 20), "imports/1/Städel #1 [50%] +?*~.zip"
    (tmp_path / "large").write_bytes(large)
    store.put("a/b/large", tmp_path / "large")
    store.put(odd, b"first")
    store.put(odd, b"second")
    store.put("ab/empty", b"")
    with store.local("a/b/large") as path:
        assert path.read_bytes() == large
    assert (store.get(odd), store.get("ab/empty"), store.exists("ab/empty")) == (
        b"second",
        b"",
        True,
    )
    assert [list(store.keys(folder)) for folder in ("a", "imports", "c")] == [
        ["a/b/large"],
        [odd],
        [],
    ]
    for _ in range(2):
        store.delete(odd)
    assert not store.exists(odd)
    with pytest.raises(FileNotFoundError):
        store.get(odd)
    with pytest.raises(FileNotFoundError), store.local(odd):
        pass


def test_a_bucket_behaves_as_a_folder_does_and_names_its_faults(seaweed, tmp_path, monkeypatch):
    for store in (FolderStore(tmp_path / "folder"), BucketStore("s3://borso/store")):
        behaves_as_a_store(store, tmp_path)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(Unavailable, match="refuses"):
        BucketStore("s3://borso/refused").put("key", b"")
    seaweed.kill()
    for use in (store.exists, store.get, store.delete, lambda key: list(store.keys(key))):
        with pytest.raises(Unavailable):
            use("a")


def test_an_archive_lives_in_a_bucket_and_moves_to_a_folder(seaweed, tmp_path):
    data, settings = tmp_path / "data", {"storage_url": "s3://borso/archive", "workers": 1}
    bucket = BucketStore(settings["storage_url"])
    with (
        Api(data, tmp_path / "api", **settings) as api,
        Indexer(data, tmp_path / "indexer", **settings),
        admin_client(api.url) as client,
    ):
        until(api.is_ready)
        ids = [upload(client, seed) for seed in range(3)]
        assert settle(client)["images"]["ready"] == 3
        found = client.post("/search", files={"file": jpeg(seed=1)}).json()["results"]
        assert found[0]["id"] == ids[1]
        assert client.get(f"/images/{ids[0]}/thumbnail").content[:2] == b"\xff\xd8"
        borso(data, "backup", tmp_path / "backup", **settings)
    folders = ("originals", "previews", "indexes")
    assert [len(list(bucket.keys(folder))) for folder in folders] == [3, 3, 1]
    assert not any((data / folder).exists() for folder in folders)
    bucket.delete(key := original_key(hashlib.sha256(jpeg(seed=2)).hexdigest()))
    assert [finding["kind"] for finding in check_findings(data, **settings)] == ["missing original"]
    borso(tmp_path / "local", "restore", tmp_path / "backup")
    assert (tmp_path / "local" / key).read_bytes() == jpeg(seed=2)


def test_by_default_a_transfer_has_a_day_and_its_silences_half_a_minute(monkeypatch):
    for name in ("AWS_TIMEOUT", "AWS_READ_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)
    _client("s3://borso/patient")  # makes no request
    assert (os.environ["AWS_TIMEOUT"], os.environ["AWS_READ_TIMEOUT"]) == ("1d", "30s")


def test_a_download_may_be_slow_but_not_silent(monkeypatch):
    ended = threading.Event()

    class Trickle(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "30")
            self.end_headers()
            for _ in range(30):
                if not ended.wait(0.1 if self.path.endswith("slow") else None):
                    self.wfile.write(b"x")

    with ThreadingHTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_READ_TIMEOUT": "1500ms",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "tests",
        }
        use_only(variables, monkeypatch)
        store = BucketStore("s3://borso/trickle")
        try:
            assert store.get("slow") == b"x" * 30
            with pytest.raises(Unavailable), store.local("silent"):
                pass
        finally:
            ended.set()
            server.shutdown()
