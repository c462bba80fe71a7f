"""Nothing private shows to a visitor, through any route that the OpenAPI document lists."""

import io
import re
from types import SimpleNamespace

import httpx
import pytest
from PIL import Image

from benchmarks.service import serving
from indexer.worker import Worker
from tests.client import Client
from tests.pictures import encoded, jpeg, picture

SECRET = "zyzzyva"
"""Is in every private name, field and value."""
NONSENSE = "quokkas"
ABSENT = 987_654
PUBLIC_SIZE = 100
QUERY = {"file": ("query.jpg", jpeg("checks", 0))}


@pytest.fixture
def stocked(open_with):
    archive = open_with(
        visitors=True, public_size=PUBLIC_SIZE, visitor_requests_per_minute=10**6, workers=1
    )
    with Client(archive) as admin, Client(archive, key=None) as visitor, Worker(archive):
        yield SimpleNamespace(admin=admin, visitor=visitor, **stock(admin))


def stock(admin):
    def add(content, key, title, collection="gallery"):
        metadata = {"title": title, SECRET: SECRET, "donor": SECRET}
        fields = {"collection": collection, "external_id": f"{SECRET}{key}", "record": record(key)}
        return admin.upload(content, f"{SECRET}.jpg", metadata, **fields)

    def record(key):
        return SECRET if key in ("", "withheld") else f"{SECRET}{key}"

    public = [add(jpeg("dots", n), n or "", "Dots") for n in range(4)]
    withheld = add(encoded(picture("dots", 0), ".png"), "withheld", SECRET)  # a copy and a view
    deleted = add(jpeg("dots", 9), "deleted", SECRET)
    stored = [add(jpeg("checks", n // 2), f"s{n}", SECRET, SECRET) for n in range(8)]
    admin.put("/descriptors/keypoints").raise_for_status()
    admin.settle()
    regions = [
        admin.post(f"/images/{page}/regions", json={"box": [0, 0, 150, 120]}).json()["id"]
        for page in (public[0], withheld)
    ]
    admin.patch("/collections/gallery", json={"public": True}).raise_for_status()
    for image in (withheld, regions[0]):
        admin.patch(f"/images/{image}", json={"public": False}).raise_for_status()
    admin.delete(f"/images/{deleted}").raise_for_status()

    key = admin.post("/keys", json={"name": SECRET, "role": "curator"}).json()["key"]
    curator = {"Authorization": f"Bearer {key}"}
    decisions = [
        *(
            {"image": image, "concept": "dotted", "present": True}
            for image in [*public[:3], withheld]
        ),
        *({"image": image, "concept": SECRET, "present": True} for image in stored),
        {"image": public[0], "concept": SECRET, "present": False},
    ]
    admin.post("/tags", json={"decisions": decisions}, headers=curator).raise_for_status()
    edit = {"metadata": {"title": "Dots", "valuation": SECRET}}
    admin.patch(f"/images/{public[0]}", json=edit, headers=curator).raise_for_status()
    admin.settle()
    assert SECRET in admin.get(f"/images/{public[3]}/predictions").text
    return {"public": public, "private": [withheld, deleted, stored[0], *regions]}


def operations(client):
    paths = client.get("http://testserver/openapi.json").json()["paths"]
    for path, methods in paths.items():
        for method, operation in methods.items():
            if path.startswith("/api/v1/"):
                names = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
                yield method, path.removeprefix("/api/v1"), names


def ask(stocked, method, path, image, **parameters):
    if (method, path) == ("get", "/search"):
        parameters.setdefault("like", stocked.public[1])
    path = re.sub(r"\{.*?\}", "1", path.replace("{image_id}", str(image)))
    files = QUERY if method == "post" else None
    return stocked.visitor.request(method, path, params=parameters, files=files)


def ids_in(document):
    if isinstance(document, list):
        return {found for each in document for found in ids_in(each)}
    if not isinstance(document, dict):
        return set()
    own = {document.get(name) for name in ("id", "parent")} - {None}
    return own | ids_in(list(document.values()))


def check_answer(stocked, answer):
    said = f"{answer.request.method} {answer.url}: {answer.text[:300]}"
    assert answer.status_code < 500, said
    assert SECRET.encode() not in answer.content + str(answer.headers).encode(), said
    if answer.headers.get("Content-Type") == "application/json":
        assert ids_in(answer.json()) <= set(stocked.public), said
        assert "probability" not in answer.text, said
    elif answer.is_success and "thumbnail" in answer.url.path:
        assert max(Image.open(io.BytesIO(answer.content)).size) <= PUBLIC_SIZE, said


WIDENING = {
    "deleted": [True],
    "size": [4096],
    "region": ["0,0,150,120"],
    "status": ["pending", "failed", "ready"],
    "kind": ["region", "whole"],
    "match": ["same"],
    "metric": ["cosine", "skl"],
    "group": ["record"],
    "own_views": [True],
    "suggested": ["dotted"],
    "tag": ["dotted"],
    "field": ["donor", "file_name"],
    "limit": [1],
}
GUESSES = {
    "q": ["{}", "{}*"],
    "filter": ["donor={}", "title={}", "{0}={0}", "file_name={}.jpg"],
    **{
        name: ["{}"]
        for name in ("tag", "collection", "record", "external_id", "field", "suggested")
    },
}


def guesses_reveal_nothing(stocked, method, path, names):
    """A right guess at a private word or id is answered exactly as a wrong one."""
    first = stocked.public[0]

    def same(right, wrong, guessed, instead):
        assert right.status_code == wrong.status_code, right.url
        assert right.text == wrong.text.replace(str(instead), str(guessed)), right.url

    for name in GUESSES.keys() & names:
        for guess in GUESSES[name]:
            pair = [
                ask(stocked, method, path, first, **{name: guess.format(word)})
                for word in (SECRET, NONSENSE)
            ]
            same(*pair, SECRET, NONSENSE)
    for private in stocked.private:
        for more in [{}, {"deleted": True}, {"match": "same"}] if "{image_id}" in path else []:
            same(
                *(ask(stocked, method, path, n, **more) for n in (private, ABSENT)), private, ABSENT
            )
        for name in {"like", "unlike", "id"} & set(names):
            pair = [ask(stocked, method, path, first, **{name: n}) for n in (private, ABSENT)]
            same(*pair, private, ABSENT)


@pytest.mark.both_databases
def test_no_route_shows_a_visitor_anything_private(stocked):
    first, before = stocked.public[0], stocked.admin.json("/changes", limit=1000)
    open_to_visitors = set()
    for method, path, names in operations(stocked.visitor):
        answer = ask(stocked, method, path, first)
        check_answer(stocked, answer)
        if answer.status_code in (401, 403) or (path == "/session" and method != "get"):
            continue
        assert answer.is_success, f"{method} {path}: {answer.text}"
        open_to_visitors.add((method, path))
        for name in WIDENING.keys() & names:
            for value in WIDENING[name]:
                check_answer(stocked, ask(stocked, method, path, first, **{name: value}))
        guesses_reveal_nothing(stocked, method, path, names)

    assert {("post", "/search"), ("get", "/map"), ("get", "/duplicates")} <= open_to_visitors
    assert {path for method, path in open_to_visitors if method != "get"} == {"/search", "/preview"}
    assert stocked.admin.json("/changes", limit=1000) == before

    visitor = stocked.visitor
    assert visitor.ids(q="dots") == stocked.public
    assert visitor.json("/facets") == {
        "total": 4,
        "collections": [{"value": "gallery", "count": 4}],
        "tags": [{"value": "dotted", "count": 3}],
        "fields": {"title": [{"value": "Dots", "count": 4}]},
    }
    assert visitor.json("/collections")["items"] == [
        {"name": "gallery", "public": True, "images": 4}
    ]
    assert visitor.json("/map")["total"] == 4
    assert stocked.admin.json("/duplicates")["total"] > 0 == visitor.json("/duplicates")["total"]


def test_the_rate_limit_keeps_apart_the_visitors_behind_a_proxy(tmp_path):
    with serving(tmp_path, "--no-worker", visitors=True, visitor_requests_per_minute=1) as admin:

        def status(address):
            forwarded = {"X-Forwarded-For": address}
            return httpx.get(f"{admin.url}/api/v1/images", headers=forwarded).status_code

        # The proxy appends the true address to whatever the visitor claims.
        addresses = ["192.0.2.1", "192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.2"]
        assert list(map(status, addresses)) == [200, 429, 429, 200]
        assert admin.get("/images", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 200
