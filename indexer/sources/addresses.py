"""Keeps imports that were started through the API away from the server's own network."""

import ipaddress
import socket
from collections.abc import Collection, Iterable

import httpcore
import httpx

from borso.errors import Forbidden

_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = ipaddress.IPv4Network("192.0.0.0/24")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS
    inner = (
        ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
    )
    return is_public(str(inner)) if inner else ip.is_global and ip in _GLOBAL_UNICAST


def permitted_addresses(host: str, port: int, allowed_hosts: Collection[str]) -> list[str]:
    """`allowed_hosts` holds `host` or `host:port`. Raises OSError if the name is unknown."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    allowed = {each.lower() for each in allowed_hosts} & {host.lower(), f"{host.lower()}:{port}"}
    if not allowed and not all(map(is_public, addresses)):
        raise Forbidden(
            f"{host} is not a public address. To import from it, add it to BORSO_IMPORT_HOSTS."
        )
    return addresses


class PublicTransport(httpx.HTTPTransport):
    """Checks as each connection opens, which covers redirects and names that change address."""

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        # httpx has no parameter for the network backend of its pool.
        self._pool = httpcore.ConnectionPool(
            ssl_context=httpx.create_ssl_context(), network_backend=_PublicBackend(allowed_hosts)
        )


class _PublicBackend(httpcore.SyncBackend):
    def __init__(self, allowed_hosts: Collection[str]) -> None:
        self.allowed_hosts = allowed_hosts

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        try:
            *others, last = permitted_addresses(host, port, self.allowed_hosts)
        except OSError as error:
            raise httpcore.ConnectError(str(error)) from error
        for address in others:
            try:
                return super().connect_tcp(address, port, timeout, local_address, socket_options)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return super().connect_tcp(last, port, timeout, local_address, socket_options)
