import json
import zipfile
from io import BytesIO

import pytest

from borso.catalog.tables import encodings
from indexer.worker import Worker
from tests.client import Client, wait_for
from tests.iiif_server import serving
from tests.importer import write
from tests.pictures import jpeg


def finished(client, answer):
    assert answer.status_code == 202, answer.text
    client.settle()
    return client.json(f"/jobs/{answer.json()['id']}")


def test_an_uploaded_zip_and_sheet_become_searchable_and_a_correction_encodes_nothing(
    client, archive
):
    with zipfile.ZipFile(packed := BytesIO(), "w") as zipped:
        zipped.writestr("a.jpg", jpeg("dots"))
        zipped.writestr("b.jpg", jpeg("stripes"))
        zipped.writestr("empty.jpg", b"")
    files = {
        "file": ("Prints.zip", packed),
        "metadata": ("a.csv", b"file,title\na.jpg,Dots\nx.jpg,X"),
    }
    job = finished(client, client.post("/imports", files=files))
    assert (job["result"]["collection"], job["result"]["added"]) == ("Prints", 3)
    assert client.json("/status")["images"] == {"pending": 0, "ready": 2, "failed": 1}
    report = client.json(f"/jobs/{job['id']}/report")["items"]
    assert ("unpaired row", "a.csv row 3") in [(note["kind"], note["subject"]) for note in report]
    with archive.database.read() as connection:
        before = connection.execute(encodings.select()).all()
    sheet = {"file": ("b.csv", "File;Title\na.jpg;Pois é".encode("cp1252"))}
    job = finished(client, client.post("/imports", files=sheet, data={"collection": "Prints"}))
    assert job["result"]["updated"] == 1
    with archive.database.read() as connection:
        assert connection.execute(encodings.select()).all() == before
    best = client.post("/search", files={"file": jpeg("dots")}).json()["results"][0]
    assert best["metadata"]["title"] == "Pois é"
    assert list(archive.store.keys("imports")) == []


def test_server_paths_must_lie_in_a_root(open_with, tmp_path):
    root = write(tmp_path / "root", {"a.jpg": 1})
    outside = write(tmp_path / "rooted", {"b.jpg": 2, "b.csv": "file\nb.jpg"})
    (root / "link").symlink_to(outside)
    archive = open_with(import_roots=str(root))
    with Client(archive) as client:
        assert client.json("/imports/roots") == {"roots": [str(root)]}
        for path in (outside, root / "link", root / "../rooted", tmp_path / "absent", "upload:x"):
            assert client.post("/imports", json={"source": str(path)}).status_code == 403
        with_sheet = {"source": str(root), "metadata": [str(outside / "b.csv")]}
        assert client.post("/imports", json=with_sheet).status_code == 403
        with Worker(archive):
            job = finished(client, client.post("/imports", json={"source": str(root)}))
    assert (job["result"]["added"], job["result"]["skipped"]) == (1, 1)


@pytest.mark.parametrize(
    "body",
    [
        {"json": {}},
        {"json": {"source": ""}},
        {"json": {"source": "a\0b"}},
        {"json": {"source": "ftp://museum.example/a"}},
        {"json": {"source": "a", "confined": False}},
        {"content": b"{"},
        {"data": {"collection": "a"}},
        {"data": {"file": "text"}},
        {"files": {"file": ("..", b"x")}},
        {"files": {"file": ("a.zip", b"x")}, "data": {"prune": "perhaps"}},
    ],
)
def test_a_wrong_request_starts_nothing(client_without_worker, body):
    assert client_without_worker.post("/imports", **body).status_code in (400, 422)
    assert client_without_worker.json("/jobs", kind="import")["items"] == []


def test_an_import_can_be_cancelled_while_it_waits_and_goes_on_when_retried(open_with):
    with serving() as site:
        archive = open_with(import_hosts=site.host, import_rate=1000)
        url = site.manifest("/m", [1])
        site.manifest("/slow", [2])
        later, site.pages["/slow"] = site.pages["/slow"], [(503, {"Retry-After": 600}, b"")]
        top = site.collection("/top", [url, f"{site.url}/slow"])
        with Client(archive) as client, Worker(archive):
            job = f"/jobs/{client.post('/imports', json={'source': top}).json()['id']}"
            wait_for(lambda: not site.pages["/slow"])
            client.post(f"{job}/cancel")
            wait_for(lambda: client.json(job)["state"] == "cancelled")
            site.pages["/slow"] = later
            result = finished(client, client.post(f"{job}/retry"))["result"]
            assert (result["unchanged"], result["added"]) == (1, 1)
            assert client.json("/status")["images"]["ready"] == 2


def test_a_private_address_is_refused_by_default(client):
    with serving() as site:
        job = finished(client, client.post("/imports", json={"source": site.manifest("/m", [1])}))
        assert (job["state"], site.requests) == ("failed", [])
        assert "BORSO_IMPORT_HOSTS" in job["error"]


def test_the_command_reports_what_it_did(borso, tmp_path):
    folder = write(tmp_path / "scans", {"a.jpg": 1, "bad.jpg": "text", "s.csv": "f,k\na.jpg,cat"})
    arguments = ("import", folder, "--metadata", folder / "s.csv", "--tag-column", "K")
    status, output, _ = borso(*arguments)
    assert status == 0
    assert "Failed: bad.jpg: The file is not an image" in output
    assert output.endswith("scans: 2 added, 1 unpaired files, 1 failed.\n")
    assert json.loads(borso(*arguments, "--json")[1])["unchanged"] == 2
    assert ",cat," in borso("export", "--tag", "cat")[1]
    status, _, errors = borso("import", tmp_path / "absent")
    assert (status, "does not exist" in errors) == (2, True)


def test_imported_tags_lead_to_exported_suggestions(borso, tmp_path):
    files = {f"{kind}/{n}.jpg": jpeg(kind, n) for kind in ("dots", "stripes") for n in range(8)}
    folder = write(tmp_path / "scans", files | {"new.jpg": jpeg("dots", 9)})
    assert borso("import", folder, "--tags-from-folders")[0] == 0
    assert borso("export", tmp_path / "out.jsonl", "-q", "new")[0] == 0
    exported = json.loads((tmp_path / "out.jsonl").read_text())
    assert (exported["tags"], exported["suggestions"][0]["concept"]) == ([], "dots")
    status, output, _ = borso("import", folder, "--illustrations", "--json")
    assert (status, "illustrations" in json.loads(output)) == (0, True)
