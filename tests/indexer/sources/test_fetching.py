import gzip
import time
from contextlib import closing

import pytest

from borso.errors import Forbidden, InvalidInput, TooLarge
from indexer.sources.addresses import is_public
from indexer.sources.fetching import ATTEMPTS, Fetcher, HostFailing, retry_after
from tests.iiif_server import serving


def read(url, max_bytes=1000, **options):
    with closing(Fetcher(**{"rate": 1000, "first_pause": 0.001, **options})) as fetcher:
        return fetcher.read(url, max_bytes)


def test_retries_after_the_pause_that_the_server_asks_for():
    with serving() as site:
        site.pages["/a"] = [(429, {"Retry-After": 1}, b""), (503, {}, b""), (200, {}, b"ok")]
        start = time.monotonic()
        assert read(f"{site.url}/a") == b"ok"
        assert time.monotonic() - start >= 1


def test_retry_after_is_seconds_or_a_date():
    assert retry_after("Thu, 01 Jan 1970 00:01:00 GMT", now=15) == 45
    assert [retry_after(header, 0) for header in ("7", "soon", None)] == [7, 0, 0]


def test_requests_to_one_host_are_spaced():
    with serving() as site, closing(Fetcher(rate=20)) as fetcher:
        site.pages["/a"] = b"ok"
        start = time.monotonic()
        assert [fetcher.read(f"{site.url}/a", 9) for _ in range(5)] == [b"ok"] * 5
        assert time.monotonic() - start >= 0.2


def test_a_refusal_is_final_and_a_failure_is_tried_again():
    with serving() as site:
        with pytest.raises(InvalidInput, match="404"):
            read(f"{site.url}/missing")
        site.pages["/a"] = [(503, {}, b"")] * 9
        with pytest.raises(HostFailing, match="503"):
            read(f"{site.url}/a")
        site.pages["/b"] = [(429, {"Retry-After": 86400}, b"")]
        with pytest.raises(HostFailing, match="86400 seconds"):
            read(f"{site.url}/b")
        assert len(site.requests) == 1 + ATTEMPTS + 1


def test_a_broken_download_goes_on_where_it_stopped():
    with serving() as site:
        site.pages["/a"] = [
            (200, {"Content-Length": 6, "ETag": '"1"'}, b"abc"),
            (206, {"Content-Range": "bytes 3-5/6"}, b"def"),
        ]
        assert read(f"{site.url}/a") == b"abcdef"
        assert (site.requests[1][1]["Range"], site.requests[1][1]["If-Range"]) == (
            "bytes=3-",
            '"1"',
        )
        site.pages["/b"] = [(200, {"Content-Length": 6}, b"abc"), (200, {}, b"uv")]
        assert read(f"{site.url}/b") == b"uv"


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({}, bytes(2000)),
        ({"Content-Length": None}, bytes(2000)),
        ({"Content-Encoding": "gzip"}, gzip.compress(bytes(2000))),
    ],
    ids=["stated", "unstated", "compressed"],
)
def test_a_download_stops_at_the_limit(headers, body):
    with serving() as site, pytest.raises(TooLarge):
        site.pages["/a"] = [(200, headers, body)]
        read(f"{site.url}/a")


def test_only_public_addresses_pass():
    private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.9 100.64.0.1 0.0.0.0 224.0.0.1"
    private += " ::1 :: fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]))


def test_a_guarded_fetcher_reaches_only_allowed_private_hosts_even_by_redirect():
    with serving() as allowed, serving() as other:
        allowed.pages |= {"/a": b"ok", "/away": [(302, {"Location": f"{other.url}/a"}, b"")]}
        assert read(f"{allowed.url}/a", allowed_hosts=[allowed.host]) == b"ok"
        by_name = other.url.replace("127.0.0.1", "localhost")
        for url in (other.url, by_name, f"{allowed.url}/away"):
            with pytest.raises(Forbidden, match="BORSO_IMPORT_HOSTS"):
                read(url, allowed_hosts=[allowed.host])
        assert other.requests == []


def test_only_http_is_fetched(tmp_path):
    (tmp_path / "a").write_text("private")
    with pytest.raises(InvalidInput, match="http"):
        read((tmp_path / "a").as_uri(), allowed_hosts=[])
