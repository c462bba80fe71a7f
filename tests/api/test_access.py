import re

import pytest
import sqlalchemy as sa

from app.api.gate import RateLimit
from borso.archive.keys import admin_ticket, create_first_key, create_key
from borso.catalog.tables import keys
from tests.client import ADMIN_KEY, Client
from tests.pictures import jpeg

PAGE = {"X-Borso-Page": "1"}


@pytest.mark.both_databases
def test_a_key_is_stored_hashed_and_stops_when_revoked(client_without_worker, archive):
    admin = client_without_worker
    made = admin.post("/keys", json={"name": "reading room", "role": "viewer"}).json()
    viewer = Client(archive, made["key"])
    assert viewer.json("/session")["role"] == "viewer"
    with archive.database.read() as connection:
        assert made["key"] not in str(connection.execute(sa.select(keys)).all())
    assert made["key"] not in admin.get("/keys").text
    assert admin.post("/keys", json={"name": "reading room", "role": "admin"}).status_code == 409

    admin.delete(f"/keys/{made['id']}")
    answer = viewer.get("/images")
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_the_first_key_is_made_once_and_only_when_none_is_configured(open_with):
    assert create_first_key(open_with()) is None
    archive = open_with(admin_key=None)
    first = create_first_key(archive)
    assert Client(archive, first.key).json("/session")["role"] == "admin"
    assert create_first_key(archive) is None
    assert Client(archive, ADMIN_KEY).get("/status").status_code == 401


@pytest.mark.both_databases
def test_a_sign_in_link_works_once_and_its_cookie_needs_the_page_header_to_write(archive):
    browser, ticket = Client(archive, key=None), admin_ticket(archive)
    assert browser.post("/session", json={"key": ticket}).status_code == 403
    answer = browser.post("/session", json={"key": ticket}, headers=PAGE)
    assert re.search("HttpOnly.*SameSite=strict", answer.headers["set-cookie"])
    assert ADMIN_KEY not in answer.headers["set-cookie"]
    assert browser.post("/session", json={"key": ticket}, headers=PAGE).status_code == 401

    assert browser.post("/images", files={"file": jpeg()}).status_code == 403
    assert browser.post("/images", files={"file": jpeg()}, headers=PAGE).status_code == 202
    cookies = dict(browser.cookies)
    browser.delete("/session", headers=PAGE)
    assert Client(archive, key=None, cookies=cookies).get("/images").status_code == 401


def test_a_session_ends_with_its_key(client_without_worker, archive):
    key, browser = create_key(archive, "front desk", "curator"), Client(archive, key=None)
    browser.post("/session", json={"key": key.key}, headers=PAGE)
    assert browser.json("/session")["name"] == "front desk"
    client_without_worker.delete(f"/keys/{key.id}")
    assert browser.get("/session").status_code == 401


def test_an_oversized_request_is_refused_whether_or_not_it_declares_its_length(open_with):
    client = Client(open_with(max_file_bytes=1000))
    assert client.post("/images", files={"file": jpeg()}).status_code == 413
    assert client.post("/images", files={"file": bytes(3 << 20)}).status_code == 413
    undeclared = (b" " * (1 << 20) for _ in range(17))
    answer = client.post("/keys", content=undeclared, headers={"Content-Type": "application/json"})
    assert (answer.status_code, "limit" in answer.json()["detail"]) == (413, True)


def test_uploads_are_told_to_wait_when_too_many_are_pending(open_with):
    client = Client(open_with(max_pending_uploads=2))
    client.upload(jpeg(seed=1))
    client.upload(jpeg(seed=2))
    answer = client.post("/images", files={"file": jpeg(seed=3)})
    assert (answer.status_code, answer.headers["retry-after"]) == (429, "5")


def test_the_rate_limit_refills_and_keeps_addresses_apart():
    limit = RateLimit(per_minute=3)
    assert [limit.allows("a", 1, moment=0) for _ in range(4)] == [True, True, True, False]
    assert limit.allows("b", 1, moment=0)
    assert not limit.allows("a", 1, moment=19)
    assert limit.allows("a", 1, moment=21)


def test_the_openapi_pages_load_nothing_from_elsewhere(client_without_worker):
    for page in ("docs", "redoc"):
        html = client_without_worker.get(f"http://testserver/{page}").text
        addresses = re.findall(r'(?:src|href)="([^"]+)"', html)
        assert addresses
        for address in addresses:
            assert address.startswith("/")
            assert client_without_worker.get(f"http://testserver{address}").status_code == 200
