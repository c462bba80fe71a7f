import pytest

from borso.archive.trash import delete_image
from borso.errors import Forbidden, InvalidInput
from tests.iiif_server import serving
from tests.importer import Importer, tags, write


@pytest.fixture
def run(open_with, site):
    return Importer(open_with(import_rate=1000, import_hosts=site.host))


@pytest.mark.both_databases
def test_a_collection_of_every_level_imports_through_429_and_503(run, site):
    urls = [
        site.manifest(f"/m{level}", [level, level + 3], 2 + level % 2, level) for level in range(3)
    ]
    site.pages["/image/3/1/1/full/2048,/0/default.jpg"] = [
        (429, {"Retry-After": 1}, b""),
        (503, {}, b""),
    ]
    top = site.collection("/top", urls, label={"en": ["Beasts"]})
    assert run(top, confined=True) == {"added": 6}
    image = run.images()["Bestiary / f. 4"]
    assert (image.collection, image.record) == ("Beasts", urls[1])
    assert image.external_id == image.link["canvas"] == f"{urls[1]}/canvas/4"
    assert site.refused == []
    site.requests.clear()
    site.pages["/m1"]["metadata"][0]["value"] = "Eadwine"
    assert run(top) == {"unchanged": 4, "updated": 2}
    assert [path for path, _ in site.requests] == ["/top", "/m0", "/m1", "/m2"]
    assert run(urls[0], prune=True) == {"unchanged": 2}


def test_a_manifest_that_cannot_be_read_prunes_nothing(run, site):
    top = site.collection("/top", [site.manifest("/a", [1, 2]), site.manifest("/b", [3])])
    run(top)
    del site.pages["/b"]
    assert run(top, prune=True) == {"unchanged": 2, "missing": 1, "skipped": 1}
    site.collection("/top", [f"{site.url}/a"])
    assert run(top, prune=True) == {"unchanged": 2, "pruned": 1}


def test_annotations_become_tagged_regions_until_a_curator_removes_them(run, site):
    url = site.manifest("/m", [1], level=0)
    canvas = site.pages["/m"]["items"][0]
    target = canvas["id"] + "#xywh=300,30,1500,150"
    tagging = {"motivation": "tagging", "body": {"value": "lion"}, "target": target}
    canvas["annotations"] = [{"items": [tagging]}]
    assert run(url) == {"added": 1, "regions": 1}
    page, region = run.images().values()
    assert (region.parent, region.box, tags(region)) == (
        page.id,
        (160, 16, 800, 80),
        {"lion": True},
    )
    delete_image(run.archive, region.id, author="curator")
    assert run(url) == {"unchanged": 1, "conflicts": 1}


def test_a_page_in_place_of_a_manifest_and_a_private_host_are_refused(run, site, tmp_path):
    site.pages["/viewer"] = b"<!doctype html><title>Viewer</title>"
    with pytest.raises(InvalidInput, match="web page"):
        run(f"{site.url}/viewer")
    with pytest.raises(InvalidInput, match="not a IIIF manifest"):
        run(write(tmp_path, {"a.json": "{}"}) / "a.json")
    with serving() as private:
        with pytest.raises(Forbidden):
            run(private.manifest("/m", [1]), confined=True)
        assert private.requests == []
