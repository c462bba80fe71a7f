import csv

from tests.importer import tags, write
from tests.shared_files import SHARED, needs_shared

pytestmark = needs_shared
SHEETS = SHARED / "formats/csv"


def test_every_test_image_is_imported(run):
    with (SHARED / "formats/expected.csv").open(encoding="utf-8") as file:
        expected = {row["file"] for row in csv.DictReader(file)}
    run(SHARED / "formats/images")
    assert len(expected) == 74
    assert expected <= run.images().keys()


def test_a_labelled_collection_imports_with_its_tags(run):
    collection = SHARED / "collections/objects"
    assert run(collection / "images", [collection / "labels.csv"], tag_columns=["label"]) == {
        "added": 1005
    }
    image = run.images()["00001.jpg"]
    assert (image.metadata["title"], tags(image)) == ("汉龙虎纹铜镜", {"bronzes": True})


def test_two_real_tables_describe_their_files(run, tmp_path):
    folder = write(tmp_path / "npg", {"8700356b.jpg": 1, "8600200C_1.jpg": 2, "stray.jpg": 3})
    counts = run(folder, [SHEETS / "npg-objects.csv", SHEETS / "npg-image-urls.csv"])
    assert counts == {"added": 3, "unpaired_files": 1, "unpaired_rows": 45}
    assert run.images()["8700356b.jpg"].metadata["Medium"] == "Charcoal and chalk on paper"
