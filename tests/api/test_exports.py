import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.archive.concept_names import live_concept
from borso.archive.concepts import describe_concept, get_concept
from borso.archive.editing import ImageChanges, edit_image
from borso.archive.exports.rows import Exported, ExportedTag
from borso.archive.exports.spreadsheet import cells_of, from_cells, titles_of
from borso.archive.regions import draw_region
from borso.archive.tagging import Decision, decide
from borso.errors import InvalidInput
from indexer.worker import Worker
from tests.client import Client
from tests.iiif_server import serving
from tests.importer import Importer, tags, write

ODD = {
    "id": "0012",
    "year": 1850,
    "sum": "=1+1",
    "bar": "a|b",
    "size": {"cm": [1, 2]},
    "null": "NULL",
}


@pytest.fixture
def folder(tmp_path):
    sheet = "file,Title,label,name\na.jpg,鼎 café,cat|beast,Tripod\nb.jpg,,sea,\n"
    return write(tmp_path / "scans", {"a.jpg": 1, "b.jpg": 2, "sheet.csv": sheet})


@pytest.fixture
def curated(archive, folder):
    run = Importer(archive)
    run(folder, [folder / "sheet.csv"], tag_columns=["label"])
    a, b = run.ids().values()
    changes = ImageChanges(metadata=ODD | {"label": None}, public=True, record="vase")
    edit_image(archive, a, changes, author="curator")
    region = draw_region(archive, a, (4, 4, 32, 24))
    decisions = [
        Decision(a, "cat", False),
        Decision(b, "a|b", True),
        Decision(region.id, "paw", True),
    ]
    decide(archive, decisions, author="curator")
    with archive.database.write() as connection:
        paw = live_concept(connection, "paw").id
        describe_concept(connection, paw, description="A foot", authority="urn:example:paw")
    return run


def essence(run):
    kept = ("external_id", "record", "metadata", "tags", "public", "box", "source")
    return {
        name: [getattr(image, part) for part in kept] + [sorted(image.edits, key=str)]
        for name, image in run.images().items()
    }


@pytest.mark.both_databases
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_export_imports_again_without_loss(
    curated, client_without_worker, open_with, folder, tmp_path, form
):
    content = client_without_worker.get("/export", params={"format": form}).content
    export = write(tmp_path, {f"export.{form}": content}) / f"export.{form}"
    assert curated(export) == {"unchanged": 3, "regions": 1}
    fresh = Importer(open_with(data=tmp_path / "fresh", database_url=None))
    with pytest.raises(InvalidInput, match="holds no pixels"):
        fresh(export)
    fresh(folder, [export])
    assert essence(fresh) == essence(curated)
    paw = get_concept(fresh.archive, "paw")
    assert (paw.description, paw.authority) == ("A foot", "urn:example:paw")
    assert fresh(folder, [folder / "sheet.csv"], tag_columns=["label"])["conflicts"] == 2


def test_an_export_never_describes_another_picture_of_the_same_name(
    curated, client_without_worker, open_with, tmp_path
):
    content = client_without_worker.get("/export").content
    other = write(tmp_path / "other/scans", {"a.jpg": 9, "b.jpg": 2, "export.csv": content})
    fresh = Importer(open_with(data=tmp_path / "fresh"))
    assert fresh(other / "export.csv")["unpaired_rows"] == 2
    assert [tags(image) for image in fresh.images().values()] == [{}, {"a|b": True, "sea": True}]


def test_a_spreadsheet_shows_text_and_its_changes_come_back(
    curated, client_without_worker, tmp_path
):
    answer = client_without_worker.get("/export", params={"kind": "whole"})
    assert answer.content.startswith(b"\xef\xbb\xbfid,collection,")
    a, b = csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline=""))
    assert (a["Title"], a["sum"], a["metadata.id"]) == ("鼎 café", "'=1+1", "0012")
    assert (a["tags"], a["rejected_tags"]) == ("beast", "cat")
    a["metadata.id"], b["Title"], b["tags"] = "12", "Ship", "sea|ship"
    writer = csv.DictWriter(resaved := io.StringIO(), a, delimiter=";")
    resaved.write("Our work\r\n")
    writer.writerow({title: title.upper() for title in a})
    writer.writerows([a, b])
    counts = curated(write(tmp_path, {"resaved.csv": resaved.getvalue()}) / "resaved.csv")
    assert counts == {"unchanged": 1, "updated": 1}
    ship = curated.images()["b.jpg"]
    assert (ship.metadata["TITLE"], tags(ship)["ship"]) == ("Ship", True)


texts = st.text("a0.|'=-+@ \n\t\",é", max_size=5)
values = st.recursive(texts | st.integers() | st.booleans(), st.lists, max_leaves=3)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.dictionaries(st.sampled_from(["a", "Tags", "=b", "metadata.a"]), values),
    texts.filter(str.strip),
)
def test_any_value_survives_a_csv_and_none_is_a_formula(metadata, name):
    tagged = [ExportedTag(concept=name)]
    image = Exported(
        collection=name, external_id=name, name=name, sha256="0", metadata=metadata, tags=tagged
    )
    titles, cells = titles_of(list(metadata)), cells_of(image, list(metadata))
    assert not [
        cell
        for cell in titles + cells
        if cell.lstrip().startswith(("=", "+", "@", "-"))
        and not cell.replace(".", "")[1:].isdigit()
    ]
    assert json.dumps(
        from_cells(dict(zip(titles, cells, strict=True))).model_dump(), sort_keys=True
    ) == json.dumps(image.model_dump(), sort_keys=True)


def test_a_damaged_export_names_its_line(curated, tmp_path):
    with pytest.raises(InvalidInput, match=r"a\.jsonl line 2 is not as Borso exports"):
        curated(write(tmp_path, {"a.jsonl": '\n{"file": "a.jpg"}\n'}) / "a.jsonl")


def test_one_searchs_results_keep_their_order_and_visitors_get_nothing(curated, open_with):
    a, b, region = curated.ids().values()
    archive = open_with(visitors=True)
    with Client(archive) as client, Client(archive, key=None) as visitor:

        def ids(**parameters):
            lines = client.get(
                "/export", params={"format": "jsonl", **parameters}
            ).text.splitlines()
            return [json.loads(line)["id"] for line in lines]

        assert ids(id=[b, region, 999, a]) == [b, region, a]
        assert ids(id=[b, region, a], q="cafe") == [region, a]
        assert visitor.get("/export").status_code == 401
        assert client.get("/export", params={"format": "iiif", "q": "absent"}).status_code == 422


def test_tags_and_regions_lie_on_their_canvases_and_a_manifest_imports_again(open_with, tmp_path):
    with serving() as site:
        archive = open_with(import_rate=1000)
        run, url = Importer(archive), site.manifest("/m", [1], level=0)
        run(url)
        [page] = run.ids().values()
        region = draw_region(archive, page, (160, 16, 800, 80))
        decisions = [Decision(page, "gilded", True), Decision(page, "torn", False)]
        decide(archive, [*decisions, Decision(region.id, "lion", True)], author="curator")
        edit_image(archive, page, ImageChanges(metadata={"note": "<script>"}), author="curator")
        with Client(archive) as client, Worker(archive):
            client.settle()
            gilded, lion = client.json("/export", format="annotations")["items"]
            manifest = client.json("/export", format="iiif", id=page)
        assert gilded["target"]["source"] == lion["target"]["source"]
        assert (gilded["body"][0]["value"], lion["motivation"]) == ("gilded", "tagging")
        assert lion["target"]["source"]["id"] == f"{url}/canvas/1"
        assert lion["target"]["selector"]["value"] == "xywh=300,30,1500,150"
        assert "<script>" not in json.dumps(manifest)
        site.pages["/exported"] = manifest
        fresh = Importer(open_with(data=tmp_path / "fresh", import_rate=1000))
        fresh(f"{site.url}/exported")
    assert [(tags(it), it.box, it.metadata["note"]) for it in fresh.images().values()] == [
        ({"gilded": True}, None, "<script>"),
        ({"lion": True}, (160, 16, 800, 80), "<script>"),
    ]
