"""Who may talk to the server: the rules for its address, its token and a request's headers."""

import hmac
import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from latentia.errors import DataError

Refusal = tuple[int, str]
"""A status and its cause."""


def checked_address(host: str, token: str | None) -> str:
    """The address to bind. No name is looked up."""
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise DataError(f"--host takes an IP address or localhost, not {host!r:.80}") from None
    if token is None and not address.is_loopback:
        raise DataError(
            f"other machines can reach {address}, so it needs a token: give --token-file, or set "
            "LATENTIA_TOKEN"
        )
    if token is not None and not re.fullmatch("[!-~]{16,}", token):
        raise DataError("a token is 16 or more ASCII characters, without spaces")
    return str(address)


@lru_cache(16)
def _is_local(host: bytes) -> bool:
    name = re.sub(r":\d*$", "", host.decode("latin-1")).lower()
    with suppress(ValueError):
        return name == "localhost" or ip_address(name.strip("[]")).is_loopback
    return False


def refusal(
    path: str, has_body: bool, headers: dict[bytes, bytes], token: str | None
) -> Refusal | None:
    """A page in a browser can reach loopback, and each rule closes one way in which it could."""
    if b"origin" in headers:
        return 403, "requests from web pages are refused, and this one has an Origin header"
    if token is None:
        # A page whose own name was pointed at this machine would be of the same origin.
        if not _is_local(headers.get(b"host", b"")):
            return 403, "without a token, the Host header must be localhost or a loopback address"
    elif path != "/health":
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), token.encode()):
            return 401, "this needs the server's token, as the header Authorization: Bearer TOKEN"
    # A form can be posted as text/plain without the server's consent, and as JSON cannot.
    media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if has_body and media_type != b"application/json":
        return 415, "this needs the header Content-Type: application/json"
    return None
