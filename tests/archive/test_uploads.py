import io

import pytest
from PIL import Image

from borso.archive.imports import keep_upload
from borso.archive.trash import delete_image, purge
from borso.archive.uploads import Upload, add_upload
from borso.errors import TooLarge
from tests.pictures import jpeg, picture


def upload_book(archive, seeds):
    first, *others = (Image.fromarray(picture(seed=seed)) for seed in seeds)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    file.seek(0)
    return [image.id for image in add_upload(archive, file, Upload("scan.tif"))]


def test_a_namesake_replaces_no_page_of_a_book_whose_cover_was_purged(archive):
    cover, page = upload_book(archive, [1, 2])
    delete_image(archive, cover, author="curator")
    purge(archive)
    other = upload_book(archive, [3, 4])
    assert page not in other
    assert upload_book(archive, [3, 4]) == other
    assert upload_book(archive, [1, 2])[1] == page


def test_a_file_past_the_limit_is_not_stored(open_with):
    size = len(jpeg())
    archive = open_with(max_file_bytes=size - 1)
    with pytest.raises(TooLarge, match=f"{size:,} bytes; the limit is {size - 1:,}"):
        add_upload(archive, io.BytesIO(jpeg()), Upload("a.jpg"))
    with pytest.raises(TooLarge, match=f"a.jpg has {size:,} bytes"):
        keep_upload(archive, "a.jpg", io.BytesIO(jpeg()))
    assert [*archive.store.keys("originals"), *archive.store.keys("imports")] == []
