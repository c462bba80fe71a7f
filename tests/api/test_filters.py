import unicodedata

import pytest

from tests.pictures import jpeg

pytestmark = pytest.mark.both_databases

CATALOGUE = {
    "fete": {"title": "La Fête du Mai", "medium": "Oil on panel", "year": 1730},
    "mirror": {"title": "汉龙虎纹铜镜", "medium": "Bronze", "number": "67.265.9"},
    "vessel": {"title": "春秋铜饰件", "medium": "bronze", "number": "265.9", "room": "67"},
    "church": {"title": "Kościół w Łodzi", "subjects": ["tower", 'O\'Neill & "sons"']},
}


@pytest.fixture
def catalogue(client_without_worker):
    client = client_without_worker
    ids = {
        client.upload(jpeg(), f"{name}.jpg", metadata, collection=f"room {len(name)}"): name
        for name, metadata in CATALOGUE.items()
    }
    client.names = lambda **filters: [ids[image_id] for image_id in client.ids(**filters)]
    client.id_of = {name: image_id for image_id, name in ids.items()}
    return client


def test_keywords_ignore_case_and_accents_and_find_chinese_words(catalogue):
    for keywords, expected in [
        ("FETE", ["fete"]),
        (unicodedata.normalize("NFD", "fête"), ["fete"]),
        ("kosciol lodzi", ["church"]),
        ("mai panel 1730", ["fete"]),
        ("mai bronze", []),
        ("铜镜", ["mirror"]),
        ("铜", ["mirror", "vessel"]),
        ("镜铜", []),
        ("67.265.9", ["mirror"]),
        ("bron", []),
        ("bron*", ["mirror", "vessel"]),
        ("vessel.jpg", ["vessel"]),
        ("o'neill & \"sons", ["church"]),
        ("tower OR bronze", []),
    ]:
        assert catalogue.names(q=keywords) == expected, keywords


def test_values_of_one_field_are_alternatives_and_fields_narrow(catalogue):
    assert catalogue.names(filter="Medium=BRONZE") == ["mirror", "vessel"]
    assert catalogue.names(filter=["number=265.9", "number=67.265.9"]) == ["mirror", "vessel"]
    assert catalogue.names(filter=["medium=bronze", "room=67"]) == ["vessel"]
    assert catalogue.names(filter="subjects=tower") == ["church"]
    assert catalogue.names(filter="year=1730", collection="room 4") == ["fete"]
    assert catalogue.names(filter="nothing=1") == catalogue.names(collection="none") == []


def test_facets_count_the_scope_and_follow_changes(catalogue):
    facets = catalogue.json("/facets")
    assert facets["total"] == 4
    assert facets["collections"] == [
        {"value": "room 6", "count": 3},
        {"value": "room 4", "count": 1},
    ]
    assert facets["fields"] == {
        "medium": [{"value": "Bronze", "count": 2}, {"value": "Oil on panel", "count": 1}]
    }
    narrowed = catalogue.json("/facets", q="铜镜", field="medium")
    assert narrowed["fields"] == {"medium": [{"value": "Bronze", "count": 1}]}

    catalogue.delete(f"/images/{catalogue.id_of['fete']}")
    after = catalogue.json("/facets")
    assert (after["total"], after["fields"]["medium"]) == (3, [{"value": "Bronze", "count": 2}])


def test_the_feed_gives_each_change_once_deletions_included(catalogue):
    first = catalogue.json("/changes", limit=3)
    rest = catalogue.json("/changes", cursor=first["next"])
    assert [c["id"] for c in first["items"] + rest["items"]] == list(catalogue.id_of.values())
    assert rest["next"] is None
    assert catalogue.json("/changes", cursor=rest["cursor"])["items"] == []

    catalogue.delete(f"/images/{catalogue.id_of['mirror']}")
    catalogue.delete("/trash")
    catalogue.patch(f"/images/{catalogue.id_of['fete']}", json={"metadata": {"year": 1731}})
    catalogue.delete(f"/images/{catalogue.id_of['church']}")
    changes = catalogue.json("/changes", cursor=rest["cursor"])["items"]
    assert [(change["external_id"], change["deleted"]) for change in changes] == [
        ("mirror.jpg", True),
        ("fete.jpg", False),
        ("church.jpg", True),
    ]
    assert changes[1]["image"]["metadata"]["year"] == 1731
