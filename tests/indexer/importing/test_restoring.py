import hashlib

import pytest

from borso.archive.exports.rows import Exported, ExportedTag
from tests.importer import Importer, tags, write


@pytest.mark.parametrize("names", [("a.jpg", "copy.jpg"), ("copy.jpg", "a.jpg")])
@pytest.mark.parametrize("has_region", [False, True])
def test_the_row_of_an_absent_duplicate_does_not_displace_an_images_own(
    archive, tmp_path, names, has_region
):
    run, folder = Importer(archive), write(tmp_path / "scans", {"a.jpg": 1})
    run(folder)
    sha256 = hashlib.sha256((folder / "a.jpg").read_bytes()).hexdigest()
    rows = [
        Exported(
            collection="scans",
            external_id=name,
            name=name,
            sha256=sha256,
            metadata={"title": name},
            tags=[ExportedTag(concept=name)],
        ).model_dump_json()
        for name in names
    ]
    if has_region:
        region = {"external_id": "r", "name": "r", "parent": "copy.jpg", "box": (0, 0, 40, 40)}
        rows.append(Exported(collection="scans", sha256=sha256, **region).model_dump_json())
    run(write(tmp_path, {"export.jsonl": "\n".join(rows)}) / "export.jsonl")
    [image] = run.images().values()
    assert (image.metadata, tags(image)) == ({"title": "a.jpg"}, {"a.jpg": True})
    assert list(run.notes) == [
        ("unpaired row", name) for name in ["copy.jpg", "r"][: 1 + has_region]
    ]
