import csv

import pytest

from borso.errors import InvalidInput
from indexer.sources.catalogue import Catalogue, Columns
from indexer.sources.sheet_source import list_column, url_column
from indexer.sources.tables import read_table, table_of
from tests.shared_files import SHARED, needs_shared


def table(text, name="sheet.csv"):
    return table_of(name, list(enumerate(csv.reader(text.split()), 1)))


def described(tables, files, **columns):
    match = Catalogue(tables, Columns(**columns)).match(files)
    return {files[at]: found for at, found in match.descriptions.items()}, match


def titles(text, files, **columns):
    found, _ = described([table(text)], files, **columns)
    return {name: description.metadata["title"] for name, description in found.items()}


@pytest.mark.parametrize(
    "cell",
    [
        "box/Café.jpg",
        "Café.jpg",
        "CAFE\u0301.JPG",
        "Café.tif",
        "Café",
        "D:\\scans\\box\\Café.jpg",
        "D:\\elsewhere\\Café.jpg",
        "https://museum.example/box/Caf%C3%A9.jpg?size=2",
    ],
)
def test_a_cell_finds_its_file_however_it_is_written(cell):
    assert titles(f"title,x Right,{cell}", ["box/Café.jpg", "box/b.jpg"]) == {
        "box/Café.jpg": "Right"
    }


def test_namesakes_are_told_apart_by_their_folders_or_not_at_all():
    files = ["a/1.jpg", "b/1.jpg"]
    assert titles("file,title b/1.jpg,B a/1.jpg,A", files) == {"a/1.jpg": "A", "b/1.jpg": "B"}
    assert titles("file,title a/1.jpg,A c/1.jpg,C", files) == {"a/1.jpg": "A"}
    found, match = described([table("file,title 1.jpg,Which")], files)
    assert not found
    assert "any of a/1.jpg, b/1.jpg" in match.unpaired_rows[0].reason
    assert titles("file,title a/1.jpg,A b/1.jpg,B", ["1.jpg"]) == {}


def test_files_that_differ_only_in_case_or_suffix_keep_their_own_rows():
    sheet = "file,title a.jpg,Small A.jpg,Capital a.tif,Master"
    assert titles(sheet, ["A.jpg", "a.jpg", "a.tif"]) == {
        "A.jpg": "Capital",
        "a.jpg": "Small",
        "a.tif": "Master",
    }


def test_views_find_their_object_and_never_one_with_a_shorter_number():
    sheet = table("number,year,title 67.265,1967,Set 67.265.9,1967,Coin 5-1,1967,X 5-1-2,1967,Y")
    files = ["67.265.9_front.tif", "67.265.9_back.tif", "67.265.90_front.tif", "5-1-3.jpg"]
    found, match = described([sheet], [*files, "67.265/top.jpg", "1967_party.jpg"])
    assert {name: each.record for name, each in found.items()} == {
        "67.265.9_front.tif": "67.265.9",
        "67.265.9_back.tif": "67.265.9",
        "67.265/top.jpg": "67.265",
    }
    assert [problem.item for problem in match.unpaired_rows] == [
        "sheet.csv row 4",
        "sheet.csv row 5",
    ]


def test_a_pattern_says_where_the_key_is():
    files = ["MUS_demo_1_front.tif", "MUS_0012_a.tif", "MUS_12_a.tif", "0012.tif"]
    found = titles("id,title demo_1,One 0012,Twelve", files, key="ID", pattern="MUS_{key}_*.tif")
    assert found == {"MUS_demo_1_front.tif": "One", "MUS_0012_a.tif": "Twelve"}


def test_two_columns_that_disagree_need_a_choice():
    sheet = "id,shelf,title 1,2,A 2,3,B 3,1,C"
    with pytest.raises(InvalidInput, match="--key-column"):
        titles(sheet, ["1.jpg", "2.jpg", "3.jpg"])
    assert titles(sheet, ["1.jpg"], key="shelf") == {"1.jpg": "C"}


def test_a_sheet_that_matches_nothing_or_lacks_a_named_column_is_refused():
    with pytest.raises(InvalidInput, match=r"No row of sheet\.csv names any"):
        titles("id,title 7,A", ["1.jpg"])
    with pytest.raises(InvalidInput, match="The columns are: id, title"):
        titles("id,title 1,A", ["1.jpg"], tags=["subject"])


def test_lists_tags_and_the_public_mark():
    sheet = table("file,Subject,open a.jpg,lion|sea;ship,Yes b.jpg,,maybe b.jpg,cat,yes")
    found, match = described([sheet], ["a.jpg", "b.jpg"], tags=["subject"], public="Open")
    assert found["a.jpg"].metadata["Subject"] == ["lion", "sea;ship"]
    assert found["a.jpg"].tags == {"column subject": ("lion", "sea", "ship")}
    assert found["b.jpg"].tags == {"column subject": ("cat",)}
    assert (found["a.jpg"].public, found["b.jpg"].public) == (True, False)
    assert len(match.problems) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_tables_join_on_the_reference_not_on_each_ones_own_id(order):
    objects = table("id,title 1,Vase 2,Coin 3,Lost", "objects.csv")
    photos = table("id,object_id,file 1,2,a.jpg 2,2,b.jpg 3,1,c.jpg", "photos.csv")
    found, match = described([objects, photos][::order], ["a.jpg", "b.jpg", "c.jpg"])
    assert [(each.metadata["title"], each.record) for _, each in sorted(found.items())] == [
        ("Coin", "2"),
        ("Coin", "2"),
        ("Vase", "1"),
    ]
    assert [problem.item for problem in match.unpaired_rows] == ["objects.csv row 4"]


def shared(name):
    return read_table(SHARED / "formats/csv" / f"{name}.csv")


@needs_shared
@pytest.mark.parametrize(
    ("name", "rows", "columns", "urls"),
    [
        ("tate-artworks", 40, 15, "thumbnailUrl"),
        ("met-resaved-semicolon", 40, 54, None),
        ("npg-objects", 40, 11, None),
        ("npg-image-urls", 40, 7, "Web Image Address"),
        ("collectionbuilder-demo", 34, 24, "object_location"),
        ("wax-qatar", 12, 15, None),
    ],
)
def test_museum_exports_have_their_shape(name, rows, columns, urls):
    sheet = shared(name)
    assert (len(sheet.rows), len(sheet.columns), sheet.problems) == (rows, columns, [])
    assert url_column(sheet) == (urls and sheet.columns.index(urls))


@needs_shared
def test_the_met_pairs_by_object_number():
    files = ["67.265.9_front.tif", "67.265.9_back.tif", "04.1a–c.jpg", "1976.319.jpg", "64.62.jpg"]
    found, match = described([shared("met-resaved-semicolon")], files)
    assert [found[name].metadata["Object ID"] for name in files if name in found] == [
        "3",
        "3",
        "35",
        "33",
    ]
    assert found["04.1a–c.jpg"].metadata["Artist Display Bio"] == ["1859–1927", "1837–present"]
    assert len(match.unpaired_rows) == 37


@needs_shared
@pytest.mark.parametrize("order", [1, -1])
def test_the_portrait_gallerys_two_tables_join(order):
    tables = [shared("npg-objects"), shared("npg-image-urls")]
    files = [name if "." in name else f"{name}.jpg" for name in tables[1].cells(2)]
    found, match = described(tables[::order], files)
    assert len(found) == 40
    photograph = found["7710338C_1.jpg"]
    assert (photograph.record, photograph.metadata["Medium"]) == ("13", "Gelatin silver print")
    assert photograph.metadata["Edition"] is None
    assert len(match.unpaired_rows) == 7


@needs_shared
def test_collectionbuilders_children_are_views_of_their_parent():
    sheet = shared("collectionbuilder-demo")
    files = ["objects/demo_001.jpg", "objects/demo_002.pdf", "objects/210a.jpg", "objects/210b.jpg"]
    found, _ = described([sheet], files)
    assert [found[name].record for name in files] == [
        "demo_001",
        "demo_002",
        "demo_018",
        "demo_018",
    ]
    listing, _ = list_column(sheet, url_column(sheet), None, print)
    assert not [entry for entry in listing.entries if entry.name.lower().endswith((".mp4", "html"))]


@needs_shared
def test_wax_and_tate_pair_by_identifier_or_by_path():
    wax = [shared("wax-qatar")]
    found, _ = described(wax, ["obj1.jpg", "obj11.jpg", "obj2/001.jpg"], tags=["tags"])
    assert [each.record for each in found.values()] == ["obj1", "obj11", "obj2"]
    assert found["obj2/001.jpg"].tags == {"column tags": ("fauna", "flora", "text")}
    path = "img/derivatives/iiif/images/obj2/full/1140,/0/default.jpg"
    assert described(wax, [path])[0][path].metadata["pid"] == "obj2"
    tate = shared("tate-artworks")
    files = [f"{number}_8.jpg" for number in tate.cells(1)]
    found, _ = described([tate], files)
    assert [found[name].metadata["id"] for name in files] == tate.cells(0)


def test_a_short_sheet_finds_its_files_among_thousands_and_every_page_of_one():
    files = [f"box/{number}.tif" for number in range(5000)] + ["box/book.pdf"] * 30
    match = Catalogue([table("file,title 1.tif,A book.pdf,B")], Columns()).match(files)
    assert sorted(match.descriptions) == [1, *range(5000, 5030)]


def test_wikidatas_links_to_files_are_pictures_and_the_pages_about_them_are_not():
    wiki = "http://commons.wikimedia.org/wiki"
    sheet = table(f"item,image Q1,{wiki}/Special:FilePath/Lion.jpg Q2,{wiki}/File:Ox.jpg")
    listing, pairing = list_column(sheet, url_column(sheet), None, lambda url, target: None)
    assert [entry.name for entry in listing.entries] == ["Lion.jpg"]
    assert list(pairing.ambiguous) == [1]
