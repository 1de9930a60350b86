"""Which addresses may be fetched."""

import asyncio
import socket
from contextvars import ContextVar
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from smallfolk.errors import SmallfolkError

if TYPE_CHECKING:
    import httpx

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # Early releases of Python 3.11 call most of it global.

TRUSTED: ContextVar[frozenset[str] | None] = ContextVar("trusted_hosts", default=None)
"""Set while a run serves someone other than the user: the only private hosts that it may reach."""


class FetchError(SmallfolkError):
    """An address could not be read. The text is the reason, without the address."""


def is_public(address: str) -> bool:
    """Whether an IP address belongs to the public internet, as does any IPv4 address wrapped in it."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(wrapped)) if wrapped else ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS


def parse(address: str) -> "httpx.URL":
    """An HTTP or HTTPS address, without its fragment."""
    import httpx

    try:
        url = httpx.URL(address.strip()).copy_with(fragment=None)
        valid = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise FetchError("it is not a web address")
    return url


async def resolve(url: "httpx.URL", *, allow_private: bool) -> list[str]:
    """The IP addresses to connect to. The resolver reads spellings such as `0x7f.1`, so none gets past."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:
        raise FetchError(f"the host {url.host} was not found; check the address and the network") from error
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if (trusted := TRUSTED.get()) is not None and url.host not in trusted:
        allow_private = False
    if not allow_private and not all(map(is_public, addresses)):
        raise FetchError(f"{url.host} is a private host; the option to allow private hosts permits those")
    return addresses
