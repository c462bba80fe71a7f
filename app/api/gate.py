"""What every API request passes before its body is read: load, identity, rate and size."""

import ipaddress
import time
from collections import OrderedDict

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem_for
from borso.archive.archive import Archive
from borso.archive.keys import VISITOR, Caller, caller_in_session, caller_with_key
from borso.errors import BorsoError, Busy, Forbidden, TooLarge, Unauthenticated, Unavailable

PREFIX = "/api/v1"
SESSION_COOKIE = "borso_session"
PAGE_HEADER = "X-Borso-Page"
"""Other sites cannot set a header, so this one proves that a write came from our own pages."""

MOST_JSON_BYTES = 16 << 20
MOST_VISITOR_BYTES = 20 << 20
_FORM_OVERHEAD = 2 << 20
_THUMBNAIL_COST = 1 / 20
_ADDRESSES_REMEMBERED = 100_000


class RateLimit:
    """A token bucket for each address, holding one minute's requests."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def allows(self, address: str, cost: float, moment: float) -> bool:
        left, since = self._buckets.pop(address, (self._per_minute, moment))
        left = min(self._per_minute, left + (moment - since) * self._per_minute / 60)
        self._buckets[address] = (left - cost if left >= cost else left), moment
        if len(self._buckets) > _ADDRESSES_REMEMBERED:
            self._buckets.popitem(last=False)
        return left >= cost


def _subscriber(host: str) -> str:
    """One IPv6 subscriber has a whole /64."""
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or int(address) >> 64)


class Gate:
    def __init__(self, app: ASGIApp, archive: Archive) -> None:
        self._app, self._archive, self._settings = app, archive, archive.settings
        self._rate = RateLimit(archive.settings.visitor_requests_per_minute)
        self._in_progress = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(f"{PREFIX}/"):
            return await self._app(scope, receive, send)
        self._in_progress += 1
        try:
            try:
                receive = await self._admit(Request(scope), receive)
            except BorsoError as error:
                return await problem_for(error)(scope, receive, send)
            await self._app(scope, receive, send)
        finally:
            self._in_progress -= 1

    async def _admit(self, request: Request, receive: Receive) -> Receive:
        if self._in_progress > self._settings.max_requests:
            raise Unavailable("Too many requests are in progress. Try again shortly.")
        request.state.caller = caller = await self._identify(request)
        if caller is VISITOR:
            cost = _THUMBNAIL_COST if request.scope["path"].endswith("/thumbnail") else 1
            address = _subscriber(request.client.host if request.client else "")
            if not self._rate.allows(address, cost, time.monotonic()):
                raise Busy("Too many requests from your address. Try again shortly.")
        return _limited(request, receive, self._most_bytes(request, caller))

    async def _identify(self, request: Request) -> Caller:
        is_read = request.method in ("GET", "HEAD")
        if request.scope["path"] == f"{PREFIX}/session" and not is_read:
            return VISITOR  # signing in and out
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await run_in_threadpool(caller_with_key, self._archive, key.strip())
        if token := request.cookies.get(SESSION_COOKIE):
            if not is_read and PAGE_HEADER not in request.headers:
                raise Forbidden(f"A write with a session cookie needs the {PAGE_HEADER} header.")
            try:
                return await run_in_threadpool(caller_in_session, self._archive, token)
            except Unauthenticated:
                if not self._settings.visitors:
                    raise
        if self._settings.visitors:
            return VISITOR
        raise Unauthenticated("Send a key in the header `Authorization: Bearer KEY`.")

    def _most_bytes(self, request: Request, caller: Caller) -> int:
        if not request.headers.get("Content-Type", "").startswith("multipart/form-data"):
            return MOST_JSON_BYTES
        most_file = self._settings.max_file_bytes + _FORM_OVERHEAD
        return min(MOST_VISITOR_BYTES, most_file) if caller is VISITOR else most_file


def _limited(request: Request, receive: Receive, most: int) -> Receive:
    refusal = TooLarge(f"The request is larger than the limit of {most:,} bytes.")
    if int(request.headers.get("Content-Length", 0)) > most:
        raise refusal
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > most:
            raise refusal
        return message

    return counting
