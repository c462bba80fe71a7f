import csv
import json
from contextlib import closing
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from borso.errors import Forbidden, InvalidInput, TooLarge
from indexer.sources import iiif_documents as documents
from indexer.sources.entries import Region
from indexer.sources.fetching import Fetcher
from indexer.sources.iiif import IiifWalk
from indexer.sources.iiif_sizes import service_of, sized_url
from indexer.sources.iiif_values import is_a
from tests.iiif_server import serving
from tests.shared_files import SHARED, needs_shared


class Offline:
    """Notes the addresses that a walk asks for, and requests none of them."""

    def __init__(self):
        self.downloads = []

    def read(self, url, max_bytes):
        raise InvalidInput("offline")

    def download_picture(self, url, target, max_bytes):
        self.downloads.append(url)


def walk(fetcher, document, url="manifest.json", **limits):
    problems = []
    limits = {"max_depth": 5, "max_documents": 10_000, "max_file_bytes": 10**7} | limits
    walker = IiifWalk(fetcher, problems.append, **limits)
    found = [each for manifest in walker.manifests(document, url) for each in manifest]
    return found, problems, walker.complete


@pytest.fixture
def fetcher(site):
    with closing(Fetcher(rate=1000, first_pause=0.001, allowed_hosts=[site.host])) as fetcher:
        yield fetcher


def downloaded_size(entry):
    entry.copy_to(content := BytesIO())
    return Image.open(content).size


def shared(name):
    return documents.parse((SHARED / "formats/iiif" / name).read_bytes(), name)


@needs_shared
def test_real_documents_give_the_expected_canvases_and_labels():
    with (SHARED / "formats/iiif/expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 29
    for row in rows:
        document = shared(row["file"])
        assert is_a(document, row["kind"])
        assert documents.label_of(document) == row["first_label"]
        found, _, _ = walk(Offline(), document, max_documents=10**7)
        assert len({entry.key for entry, _ in found}) == int(row["image_canvases"]), row["file"]
        assert all(each.metadata["title"] == row["first_label"] for _, each in found)


@needs_shared
@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("v3-cookbook-0001-mvm-image", "page1-full.png"),
        ("v3-cookbook-0299-region", "/1768,2423,1768,2080/1740,/0/default.jpg"),
        (
            "v3-cookbook-0036-composition-from-multiple-images",
            "chateauroux/full/2048,/0/default.jpg",
        ),
        ("v2-level0-wikimedia", ".jpg/full/2560,/0/default.jpg"),
        ("v2-gallica-first40", "/f1/full/1547,/0/native.jpg"),
        ("v2-choice", "X.010r_VIS/full/2048,/0/default.jpg"),
        ("v3-polona", "/full/full/0/default.jpg"),
    ],
)
def test_real_services_are_asked_for_what_they_must_give(name, ending):
    found, _, _ = walk(offline := Offline(), shared(f"{name}.json"))
    found[0][0].copy_to(BytesIO())
    assert offline.downloads[0].endswith(ending)


@needs_shared
def test_a_national_librarys_whole_collection_is_refused_at_once():
    with pytest.raises(TooLarge):
        walk(Offline(), shared("v2-bsb-paged-collection.json"))
    assert len(documents.members_of(shared("v2-harvard-collection.json"))) == 1


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(("level", "width"), [(0, 1600), (1, 2048), (2, 2048)])
def test_every_level_is_asked_only_for_sizes_that_it_has(site, fetcher, version, level, width):
    url = site.manifest("/m", [1, 2], version, level)
    found, problems, _ = walk(fetcher, site.pages["/m"], url)
    assert [downloaded_size(entry)[0] for entry, _ in found] == [width, width]
    assert (problems, site.refused) == ([], [])
    entry, description = found[1]
    assert (entry.name, entry.canvas["canvas"]) == ("Bestiary / f. 2", f"{url}/canvas/2")
    assert description.metadata == {
        "title": "Bestiary",
        "canvas": "f. 2",
        "rights": "https://creativecommons.org/publicdomain/zero/1.0/",
        "Scribe": "Ælfric",
        "manifest": url,
    }


def test_a_limit_that_only_the_service_states_is_learnt_once(site, fetcher):
    site.max_width = 1000
    url = site.manifest("/m", [1, 2, 3])
    found, _, _ = walk(fetcher, site.pages["/m"], url)
    assert [downloaded_size(entry) for entry, _ in found] == [(1000, 100)] * 3
    assert len(site.refused) == 1


def test_a_refused_part_of_an_image_is_not_replaced_by_the_whole(site, fetcher):
    url = site.manifest("/m", [1])
    site.crop("/m", "100,0,600,300")
    [(entry, _)], _, _ = walk(fetcher, site.pages["/m"], url)
    assert downloaded_size(entry) == (600, 300)
    site.pages["/image/3/1/1/100,0,600,300/max/0/default.jpg"] = [(403, {}, b"")] * 9
    with pytest.raises(InvalidInput, match="403"):
        downloaded_size(entry)


def test_a_part_that_the_server_cannot_cut_is_reported_and_marks_no_regions(site, fetcher):
    url = site.manifest("/m", [1], level=0)
    site.crop("/m", "100,0,600,300")
    canvas = site.pages["/m"]["items"][0]
    target = canvas["id"] + "#xywh=1,2,30,40"
    tagging = {"motivation": "tagging", "body": {"value": "lion"}, "target": target}
    canvas["annotations"] = [{"items": [tagging]}]
    [(entry, _)], [problem], _ = walk(fetcher, site.pages["/m"], url)
    assert (downloaded_size(entry), entry.regions) == ((1600, 160), ())
    assert "cannot cut" in problem.reason


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"protocol": "http://iiif.io/api/image"}, "it is one image's info.json"),
        ({"@type": "sc:Manifest."}, "its type is 'sc:Manifest.'"),
        ({"items": []}, "it has no type"),
    ],
)
def test_other_json_is_refused_with_its_cause(document, cause):
    with pytest.raises(InvalidInput, match=cause):
        walk(Offline(), document)


def test_a_title_that_differs_only_in_its_spaces_is_no_other_title():
    manifest = {
        "label": "Book\xa0of\nHours",
        "metadata": [{"label": "Title", "value": "Book of Hours"}],
    }
    assert list(documents.metadata_of(manifest, {})) == ["title"]


sides = st.integers(1, 30_000)


@settings(derandomize=True, deadline=None)
@given(sides, sides, st.integers(500, 5000), st.integers(10**5, 10**7))
def test_a_request_is_never_larger_than_the_image_or_its_limits(width, height, widest, area):
    service = {"id": "s", "type": "ImageService3", "profile": "level1"}
    image = {"width": width, "height": height, "service": service}
    url = sized_url(service_of(image) | {"maxWidth": widest, "maxArea": area}, image)
    size = url.split("/")[2]
    w = width if size == "max" else int(size.removesuffix(","))
    assert w <= min(width, widest, 2048)
    assert w == 1 or (w * height / width <= widest + 1e-6 and w * w * height / width <= area)


def test_collections_are_walked_once_through_pages_and_loops(site, fetcher):
    first, second = site.manifest("/1", [1]), site.manifest("/2", [2], version=2)
    page = site.collection("/page", [second, first, f"{site.url}/top"])
    top = site.collection("/top", [first, f"{site.url}/missing"], next=page)
    found, problems, complete = walk(fetcher, site.pages["/top"], top)
    assert [entry.name for entry, _ in found] == ["Bestiary / f. 1", "Bestiary / f. 2"]
    assert ([problem.item for problem in problems], complete) == ([f"{site.url}/missing"], False)


def test_depth_and_size_of_a_collection_are_limited(site, fetcher):
    url = site.manifest("/m", [1])
    for depth in range(3):
        url = site.collection(f"/c{depth}", [url])
    assert len(walk(fetcher, site.pages["/c2"], url, max_depth=3)[0]) == 1
    found, problems, _ = walk(fetcher, site.pages["/c2"], url, max_depth=2)
    assert not found
    assert "limit of 2" in problems[0].reason
    with pytest.raises(TooLarge):
        walk(fetcher, site.pages["/c2"], url, max_documents=2)


def test_addresses_inside_documents_are_guarded(site, fetcher):
    with serving() as private:
        hidden = private.manifest("/m", [1])
        site.pages["/m"] = private.pages["/m"]
        top = site.collection("/top", [hidden, f"{site.url}/m"])
        found, problems, _ = walk(fetcher, site.pages["/top"], top)
        assert "not a public address" in problems[0].reason
        with pytest.raises(Forbidden):
            found[0][0].copy_to(BytesIO())
        assert private.requests == []


def test_annotations_mark_regions_but_transcriptions_do_not(site, fetcher):
    url = site.manifest("/m", [1])
    canvas = site.pages["/m"]["items"][0]
    selected = {"full": canvas["id"], "selector": {"value": "xywh=percent:10,10,50,50"}}
    site.pages["/list"] = {
        "resources": [
            {"motivation": "oa:commenting", "resource": {"chars": "Torn"}, "on": selected}
        ]
    }
    items = [
        {"motivation": motivation, "body": {"value": text}, "target": canvas["id"] + fragment}
        for motivation, text, fragment in [
            ("tagging", "lion", "#xywh=1,2,30,40"),
            ("tagging", "gilded", ""),
            ("supplementing", "In principio", "#xywh=5,5,90,9"),
        ]
    ]
    canvas["annotations"] = [{"items": items}, {"id": f"{site.url}/list"}]
    [(entry, description)], _, _ = walk(fetcher, site.pages["/m"], url)
    assert entry.regions == (
        Region((1, 2, 30, 40), ("lion",)),
        Region((300, 30, 1500, 150), (), "Torn"),
    )
    assert description.tags == {"IIIF": ("gilded",)}


def places(value):
    for key in list(range(len(value)) if isinstance(value, list) else value):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


@pytest.mark.parametrize("version", [2, 3])
def test_no_wrong_value_in_a_manifest_crashes_the_walk(site, version):
    site.manifest("/m", [1], version)
    manifest = json.loads(json.dumps(site.pages["/m"]))
    outcomes = set()
    for holder, key in places(manifest):
        right = holder[key]
        for holder[key] in (None, -1, 1.5, "", "http://[", [], [[7]], {}, {"id": {}}, True):
            try:
                found, _, _ = walk(Offline(), manifest)
                for entry, _ in found:
                    entry.copy_to(BytesIO())
                outcomes.add(len(found))
            except InvalidInput:
                outcomes.add("refused")
        holder[key] = right
    assert outcomes == {0, 1, "refused"}
