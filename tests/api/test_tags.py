import unicodedata
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from borso.archive.images import Tag
from borso.archive.keys import create_key
from borso.archive.tagging import import_decisions, restore_decisions
from tests.client import Client
from tests.pictures import jpeg

pytestmark = pytest.mark.both_databases


@pytest.fixture
def client(client_without_worker):
    return client_without_worker


@pytest.fixture
def three(client):
    return [client.upload(jpeg(seed=seed, width=48, height=48)) for seed in range(3)]


def say(client, image, concept, present=True, **parameters):
    path = f"/images/{image}/tags/{quote(concept, safe='')}"
    if present is None:
        answer = client.delete(path, params=parameters)
    else:
        answer = client.put(path, json={"present": present}, params=parameters)
    assert answer.status_code == 200, answer.text
    return answer.json()


def said(client, image):
    return {tag["concept"]: tag["present"] for tag in client.json(f"/images/{image}")["tags"]}


def everything(client, images):
    return [client.json(f"/images/{image}")["tags"] for image in images]


def concept(client, name):
    return client.json("/concepts", name=name)["items"][0]


def undo(client, outcome):
    return client.post(f"/tags/changes/{outcome['change']}/undo")


def imported(archive, decisions, **options):
    with archive.database.write() as connection:
        return import_decisions(connection, decisions, author="import: sheet", **options)


def test_a_decision_has_its_author_and_a_history_that_undo_walks_back(archive, client, three):
    image = three[0]
    with Client(archive, create_key(archive, "night shift", "curator").key) as other:
        say(other, image, "lion")
    original = everything(client, [image])
    assert (original[0][0]["author"], original[0][0]["source"]) == ("night shift", "curator")
    say(client, image, "lion", False)
    assert say(client, image, "lion", False) == {"change": None, "changed": 0}
    say(client, image, "lion", None)
    assert said(client, image) == {}
    history = client.json(f"/images/{image}/history")["items"]
    assert [(entry["action"], entry["author"], entry["present"]) for entry in history] == [
        ("withdraw", "admin", None),
        ("no", "admin", False),
        ("yes", "night shift", True),
    ]
    client.post("/tags/undo")
    assert said(client, image) == {"lion": False}
    client.post("/tags/undo")
    assert everything(client, [image]) == original
    assert client.post("/tags/undo").status_code == 404


def test_names_that_differ_in_case_or_form_are_one_concept(client, three):
    name = "Évêque / 主教 50% ?#"
    for image, spelling in zip(
        three, [name, unicodedata.normalize("NFD", name), name.upper()], strict=True
    ):
        say(client, image, spelling)
    assert [(c["name"], c["yes"]) for c in client.json("/concepts")["items"]] == [(name, 3)]
    assert client.ids(tag=name.lower()) == three
    assert client.post("/concepts", json={"name": name.upper()}).status_code == 409
    for bad in ("", " ", "..", "a\0b", "x" * 301):
        assert client.post("/concepts", json={"name": bad}).status_code == 422


def test_a_bulk_request_is_all_or_nothing_and_undo_spares_later_decisions(client, three):
    wanted = [{"image": image, "concept": "lion", "present": True} for image in three]
    for extra, status in [
        ({"image": 999}, 404),
        ({"present": False}, 422),
        ({"present": "no"}, 422),
    ]:
        answer = client.post("/tags", json={"decisions": [*wanted, wanted[0] | extra]})
        assert answer.status_code == status
    assert client.json("/concepts")["items"] == []
    bulk = client.post("/tags", json={"decisions": wanted}).json()
    say(client, three[1], "lion", False)
    undone = undo(client, bulk).json()
    assert (bulk["changed"], undone["changed"], undone["kept"]) == (3, 2, 1)
    assert [said(client, image) for image in three] == [{}, {"lion": False}, {}]
    assert undo(client, bulk).status_code == 409
    first = client.json("/tags/changes", limit=2)
    changes = first["items"] + client.json("/tags/changes", cursor=first["next"])["items"]
    assert [(c["action"], c["undone"]) for c in changes] == [
        ("undo", False),
        ("no", False),
        ("yes", True),
    ]


def test_a_tag_goes_on_all_views_of_a_record_at_once(client, three):
    views = [client.upload(jpeg("dots", seed), record="vase") for seed in range(2)]
    client.upload(jpeg("dots", 2), record="bowl")
    assert say(client, views[1], "glazed", whole_record=True)["changed"] == 2
    assert say(client, three[0], "glazed", whole_record=True)["changed"] == 1
    assert client.ids(tag="glazed") == [three[0], *views]
    client.delete(f"/images/{three[0]}")
    assert concept(client, "glazed")["yes"] == 2


def test_deleting_a_concept_can_be_undone_with_nothing_lost(client, three):
    about = {"description": "A big cat", "authority": "https://iconclass.org/25F23(LION)"}
    lion = client.post("/concepts", json={"name": "lion", **about}).json()
    say(client, three[0], "lion")
    say(client, three[1], "lion", False)
    before = everything(client, three)
    deleted = client.delete(f"/concepts/{lion['id']}").json()
    assert everything(client, three) == [[], [], []]
    assert client.get(f"/concepts/{lion['id']}").status_code == 404
    say(client, three[2], "Lion")
    assert undo(client, deleted).status_code == 409
    client.delete(f"/concepts/{concept(client, 'lion')['id']}")
    assert undo(client, deleted).json()["changed"] == 2
    assert everything(client, three) == before
    assert about.items() <= concept(client, "lion").items()


def test_a_merge_prefers_curators_then_the_later_word_and_can_be_undone(archive, client, three):
    say(client, three[0], "horse", False)
    say(client, three[0], "steed")
    say(client, three[1], "horse", False)
    imported(archive, [(three[1], "steed", True), (three[2], "steed", True)])
    before = everything(client, three)
    steed, horse = (concept(client, name)["id"] for name in ("steed", "horse"))
    assert client.post(f"/concepts/{steed}/merge", json={"into": steed}).status_code == 422
    merged = client.post(f"/concepts/{steed}/merge", json={"into": horse}).json()
    assert merged["conflicts"] == 2
    assert [said(client, image) for image in three] == [{"horse": p} for p in (True, False, True)]
    changed, refused = imported(archive, [(i, "steed", True) for i in three], complete_for=three)
    assert (changed, [refusal.image_id for refusal in refused]) == ([], [three[1]])
    undo(client, merged)
    assert everything(client, three) == before


def test_editing_a_concept(archive, client, three):
    imported(archive, [(three[0], "hors", True), (three[1], "ship", True)])
    path = f"/concepts/{concept(client, 'hors')['id']}"
    assert client.patch(path, json={"name": "SHIP"}).status_code == 409
    assert client.patch(path, json={"authority": "javascript:alert(1)"}).status_code == 422
    client.patch(path, json={"description": "Equus"})
    for name in ("horse", "hors", "Horse"):
        edited = client.patch(path, json={"name": name}).json()
        assert (edited["name"], edited["description"], edited["yes"]) == (name, "Equus", 1)
    imported(archive, [(three[2], "hors", True)])
    assert client.ids(tag="horse") == [three[0], three[2]]


def test_an_import_never_overrides_a_curator(archive, client, three):
    sheet = [(image, name, True) for image in three for name in ("lion", "gone")]
    assert imported(archive, sheet, complete_for=three) == (three, [])
    assert imported(archive, sheet, complete_for=three) == ([], [])
    assert len(client.json("/tags/changes")["items"]) == 1
    for image, present in zip(three, (True, False, None), strict=True):
        say(client, image, "lion", present)
    client.delete(f"/concepts/{concept(client, 'gone')['id']}")
    changed, refused = imported(archive, [*sheet, (three[0], "x\0", True)], complete_for=three)
    assert changed == []
    assert [(r.image_id, r.reason) for r in refused if r.concept == "lion"] == [
        (three[1], "admin has said no to 'lion', and that stays"),
        (three[2], "admin has withdrawn 'lion', and that stays"),
    ]
    assert len(refused) == 6
    imported(archive, [], complete_for=three)
    assert [said(client, image) for image in three] == [{"lion": True}, {"lion": False}, {}]


def test_a_corrected_sheet_replaces_its_own_tags_and_an_undone_import_can_return(
    archive, client, three
):
    imported(archive, [(three[0], "cat", True), (three[1], "cat", True)])
    imported(archive, [(three[0], "dog", True)], complete_for=three[:1])
    assert [said(client, image) for image in three] == [{"dog": True}, {"cat": True}, {}]
    undo(client, {"change": client.json("/tags/changes")["items"][0]["id"]})
    assert said(client, three[0]) == {"cat": True}
    assert imported(archive, [(three[0], "dog", True)]) == (three[:1], [])


def test_restored_tags_keep_their_source_author_and_time(archive, client, three):
    tag = Tag("lion", False, "curator", "day shift", datetime(2020, 5, 6, 7, 8, tzinfo=UTC))
    with archive.database.write() as connection:
        restore_decisions(connection, [(three[0], tag)], author="import: export")
    assert everything(client, three)[0] == [vars(tag) | {"decided_at": "2020-05-06T07:08:00Z"}]
