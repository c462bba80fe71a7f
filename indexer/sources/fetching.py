"""Downloads politely: a few requests a second to each host, and none while it asks for a pause."""

import email.utils
import io
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC
from importlib.metadata import version
from typing import BinaryIO

import httpx

from borso.errors import BorsoError, InvalidInput, TooLarge
from borso.imaging.decoding import format_of
from indexer.sources.addresses import PublicTransport

ATTEMPTS = 5
LONGEST_PAUSE = 900.0
_PASSING = frozenset({408, 429, 500, 502, 503, 504})
_GIVE_UP_AFTER = 8  # files in a row for which a host failed at every attempt


class HostFailing(BorsoError):
    """Another server is down or overloaded; ours is not."""


@dataclass(slots=True)
class _Host:
    next_request: float = 0.0
    failures: int = 0


class Fetcher:
    """Safe to share between threads. `check_in` is called while it waits, and may raise.

    With `allowed_hosts`, even empty, it connects only to those and to public addresses.
    """

    def __init__(
        self,
        *,
        rate: float,
        allowed_hosts: Collection[str] | None = None,
        first_pause: float = 0.5,
        check_in: Callable[[], object] = lambda: None,
    ) -> None:
        self._interval = 1 / rate
        self._first_pause = first_pause
        self._check_in = check_in
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._lock = threading.Lock()
        self._client = httpx.Client(
            transport=None if allowed_hosts is None else PublicTransport(allowed_hosts),
            headers={"User-Agent": f"Borso/{version('borso')}"},
            timeout=httpx.Timeout(60, connect=15),
        )

    def close(self) -> None:
        self._client.close()

    def read(self, url: str, max_bytes: int) -> bytes:
        content = io.BytesIO()
        self.download(url, content, max_bytes)
        return content.getvalue()

    def download_picture(self, url: str, target: BinaryIO, max_bytes: int) -> None:
        """Also refuses the sign-in and error pages that some servers send in an image's place."""
        self.download(url, target, max_bytes)
        target.seek(0)
        format_of(target.read(1024))

    def download(self, url: str, target: BinaryIO, max_bytes: int) -> None:
        """Raises InvalidInput if the server refuses, and HostFailing if it keeps failing."""
        target.seek(0)
        resume: dict[str, str] = {}
        for attempt in range(ATTEMPTS):
            pause = self._first_pause * 2**attempt
            try:
                response = self._open(url, resume, target.tell())
                host = self._hosts[response.url.netloc.decode()]
                try:
                    if response.status_code not in _PASSING:
                        host.failures = 0
                        self._receive(response, target, max_bytes, resume)
                        return
                finally:
                    response.close()
                trouble = f"answered {response.status_code} {response.reason_phrase}"
                pause = max(pause, retry_after(response.headers.get("Retry-After"), time.time()))
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError, OverflowError):
                raise InvalidInput(f"{url} does not lead to an http or https address.") from None
            except httpx.HTTPError as error:
                host = self._hosts[httpx.URL(url).netloc.decode()]
                trouble = f"could not be read ({error or type(error).__name__})"
            if pause > LONGEST_PAUSE:
                host.failures = _GIVE_UP_AFTER
                raise HostFailing(f"{url} {trouble} and asks for a pause of {pause:.0f} seconds.")
            with self._lock:
                host.next_request = max(host.next_request, time.monotonic() + pause)
        host.failures += 1
        raise HostFailing(f"{url} {trouble}, {ATTEMPTS} times. Import again later.")

    def _open(self, url: str, resume: dict[str, str], received: int) -> httpx.Response:
        """Follows redirects itself, since httpx would read their bodies without a limit."""
        headers = {**resume, "Range": f"bytes={received}-"} if resume and received else {}
        request = self._client.build_request("GET", url, headers=headers)
        for _ in range(10):
            self._wait_for(request.url.netloc.decode())
            response = self._client.send(request, stream=True)
            if response.next_request is None:
                return response
            response.close()
            request = response.next_request
        raise InvalidInput(f"{url} redirects without end.")

    def _wait_for(self, name: str) -> None:
        while True:
            self._check_in()
            with self._lock:
                host, now = self._hosts[name], time.monotonic()
                if host.failures >= _GIVE_UP_AFTER:
                    raise HostFailing(f"{name} is not answering. Import again later.")
                if (wait := host.next_request - now) <= 0:
                    host.next_request = now + self._interval
                    return
            time.sleep(min(wait, 0.2))

    def _receive(
        self, response: httpx.Response, target: BinaryIO, max_bytes: int, resume: dict[str, str]
    ) -> None:
        headers = response.headers
        continues = headers.get("Content-Range", "").startswith(f"bytes {target.tell()}-")
        if response.status_code == 200:
            target.seek(0)
            target.truncate()
            resume.clear()
            edition = headers.get("ETag") or headers.get("Last-Modified")
            if edition and not edition.startswith("W/") and "Content-Encoding" not in headers:
                resume["If-Range"] = edition
        elif not (response.status_code == 206 and continues):
            status = f"{response.status_code} {response.reason_phrase}"
            raise InvalidInput(f"{response.url} answered {status}.")
        too_large = TooLarge(f"{response.url} is larger than the limit of {max_bytes:,} bytes.")
        stated = headers.get("Content-Length", "")
        if stated.isdecimal() and int(stated) > max_bytes:
            raise too_large
        for chunk in response.iter_bytes():
            self._check_in()
            if target.tell() + len(chunk) > max_bytes:
                raise too_large
            target.write(chunk)


def retry_after(header: str | None, now: float) -> float:
    """The seconds to wait; the header gives a number of them or a date."""
    if header and header.isdecimal():
        return float(header)
    try:
        until = email.utils.parsedate_to_datetime(header or "")
    except ValueError:
        return 0.0
    return max(0.0, until.replace(tzinfo=until.tzinfo or UTC).timestamp() - now)
