import json

import pytest

from borso.archive.editing import ImageChanges, edit_image
from borso.archive.exports.iiif import manifest_chunks
from indexer.worker import Worker
from tests.client import Client
from tests.importer import Importer


@pytest.fixture
def run(open_with):
    return Importer(open_with(import_rate=1000))


def exported_canvas(run):
    with Client(run.archive) as client, Worker(run.archive):
        client.settle()
    chunks = manifest_chunks(run.archive, list(run.ids().values()), "https://borso.example/api/v1")
    [canvas] = json.loads(b"".join(chunks))["items"]
    return canvas


def test_a_version_2_service_states_its_type_and_labels_hold_no_html(run, site):
    url = site.manifest("/m", [1], version=2)
    site.pages["/m"]["label"] = "Coins < 1 g"
    [service] = site.pages["/m"]["sequences"][0]["canvases"][0]["images"][0]["resource"]["service"]
    expected = service | {"@type": "ImageService2"}
    service["@context"] = "http://iiif.io/api/image/2/context.json"
    run(url)
    [image_id] = run.ids().values()
    edit_image(run.archive, image_id, ImageChanges(metadata={"a<b": "<i>"}), author="curator")
    canvas = exported_canvas(run)
    assert canvas["items"][0]["items"][0]["body"]["service"] == [expected]
    assert canvas["label"] == {"none": ["Coins < 1 g / f. 1"]}
    field = {"label": {"none": ["a<b"]}, "value": {"none": ["<span>&lt;i&gt;</span>"]}}
    assert field in canvas["metadata"]


def test_a_canvas_that_shows_part_of_an_image_is_painted_with_that_part(run, site):
    url = site.manifest("/m", [1])
    site.crop("/m", "100,0,600,300")
    run(url)
    body = exported_canvas(run)["items"][0]["items"][0]["body"]
    assert body["selector"] == {"type": "ImageApiSelector", "region": "100,0,600,300"}
    assert body["source"]["service"] == [site.service(3, 1, 1)]
