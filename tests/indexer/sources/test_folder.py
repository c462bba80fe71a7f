import os
import unicodedata
import zipfile
from io import BytesIO

import pytest

from borso.errors import InvalidInput, TooLarge
from indexer.sources.folder import list_folder
from indexer.sources.zipped import list_zip, open_zip


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def names(listing):
    return [entry.name for entry in listing.entries]


def test_lists_pictures_in_any_case_and_script_and_passes_over_litter(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Été/café.TIF")
    touch(tmp_path, "a.JPG", "青铜/鼎.jp2", decomposed, "book.pdf", "notes.docx")
    touch(tmp_path, "._a.JPG", "Thumbs.db", ".DS_Store", "@eaDir/a.jpg", "__MACOSX/b.jpg")
    listing = list_folder(tmp_path)
    assert names(listing) == ["a.JPG", "book.pdf", "Été/café.TIF", "青铜/鼎.jp2"]
    assert all(entry.path.is_file() for entry in listing.entries)
    assert [problem.item for problem in listing.problems] == ["notes.docx"]


def test_names_that_are_not_utf8_or_differ_only_in_form_stay_apart(tmp_path):
    touch(
        tmp_path, os.fsdecode(b"caf\xe9.jpg"), os.fsdecode(b"caf\xe8.jpg"), "é.jpg", "e\u0301.jpg"
    )
    assert names(list_folder(tmp_path)) == ["caf\\xe8.jpg", "caf\\xe9.jpg", "é.jpg", "é~.jpg"]


def test_links_are_followed_once_and_only_within_the_roots(tmp_path):
    touch(tmp_path, "root/real/a.jpg", "outside/b.jpg")
    root = tmp_path / "root"
    (root / "alias").symlink_to(root / "real")
    (root / "real/loop").symlink_to(root)
    (root / "self.jpg").symlink_to(root / "self.jpg")
    (root / "other").symlink_to(tmp_path / "outside")
    os.mkfifo(root / "pipe.jpg")
    assert names(list_folder(root)) == ["other/b.jpg", "real/a.jpg"]
    confined = list_folder(root, within=[root])
    assert names(confined) == ["real/a.jpg"]
    assert {problem.item for problem in confined.problems} == {"other", "pipe.jpg", "self.jpg"}


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_zip_yields_its_pictures_and_nothing_that_leads_outside(tmp_path):
    escapes = ["../up.jpg", "/root.jpg", "C:/drive.jpg", "a/../../up.jpg"]
    members = {"box\\1.jpg": b"one", "__MACOSX/._1.jpg": b"", **dict.fromkeys(escapes, b"x")}
    with open_zip(zipped(tmp_path / "a.zip", members), max_bytes=99, max_entries=9) as archive:
        listing = list_zip(archive, max_file_bytes=10)
        listing.entries[0].copy_to(content := BytesIO())
    assert (names(listing), content.getvalue()) == (["box/1.jpg"], b"one")
    assert [problem.item for problem in listing.problems] == escapes


def test_a_zip_from_macos_keeps_its_accents(tmp_path):
    path = zipped(tmp_path / "a.zip", {"cafXXX.jpg": b"x"})
    path.write_bytes(path.read_bytes().replace(b"XXX", "e\u0301".encode()))
    with open_zip(path, max_bytes=9, max_entries=9) as archive:
        assert names(list_zip(archive, max_file_bytes=9)) == ["café.jpg"]


def test_a_zip_past_a_limit_or_cut_short_is_refused(tmp_path):
    path = zipped(tmp_path / "a.zip", {"1.jpg": bytes(600), "2.jpg": bytes(600)})
    with pytest.raises(TooLarge, match="expands to 1,200 bytes"):
        open_zip(path, max_bytes=1000, max_entries=9)
    with pytest.raises(TooLarge, match="2 entries"):
        open_zip(path, max_bytes=9999, max_entries=1)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InvalidInput, match="cut short"):
        open_zip(path, max_bytes=9999, max_entries=9)


def test_a_zip_of_padding_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("indexer.sources.zipped._RATIO_APPLIES_FROM", 1000)
    with pytest.raises(TooLarge, match="200 times"):
        open_zip(
            zipped(tmp_path / "a.zip", {"1.tif": bytes(10**6)}), max_bytes=10**9, max_entries=9
        )
