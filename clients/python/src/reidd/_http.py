"""Requests to the daemon. Every failure leaves here as an `Error`.

No proxy is used and no redirect is followed, so a token goes only where it was meant to.
"""

import http.client
import json
import os
import random
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlsplit

from ._errors import Error, TemporaryError

# 502 and 504 come from a proxy whose daemon is down.
TEMPORARY_STATUSES = {408, 429, 502, 503, 504}
MAX_REPLY_BYTES = 16 << 20
MAX_LINE_BYTES = 1 << 20
FIRST_PAUSE_SECONDS = 0.1
# A daemon that is back waits 3 s for every camera, to take their queues in order.
LONGEST_PAUSE_SECONDS = 2.0


def path(*segments: str) -> str:
    """A route under /v1. Whatever a segment holds, it stays one segment."""
    return "/v1/" + "/".join(quote(segment, safe="") for segment in segments)


def pause_after(failure: TemporaryError, earlier_failures: int) -> float:
    """Seconds until the next attempt. They vary, so that many cameras do not return at once."""
    doubled = FIRST_PAUSE_SECONDS * 2.0 ** min(earlier_failures, 16)
    return min(max(doubled, failure.retry_after), LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.25)


class Address:
    """Where the daemon is, and how to be let in."""

    def __init__(self, url: str, token: str | None, ca: str | os.PathLike[str] | None) -> None:
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise ValueError("the url holds a user or password: give reidd's token as `token`")
        is_plain = not (parts.query or parts.fragment or " " in url) and url.isprintable()
        if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
            raise ValueError(f"{url!r} is not a daemon's url, such as http://127.0.0.1:8470")
        if ca is not None and parts.scheme != "https":
            raise ValueError(f"`ca` needs an https url, not {url!r}")
        # A token that was read from a file often ends in a line break.
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of printable ASCII")
        self.url = url.rstrip("/")
        self.prefix = quote(parts.path.rstrip("/"), safe="/%")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._tls = _trusting(ca) if parts.scheme == "https" else None
        self._host, self._port = parts.hostname, parts.port or (443 if self._tls else 80)

    def socket(self, timeout: float) -> http.client.HTTPConnection:
        if self._tls is None:
            return http.client.HTTPConnection(self._host, self._port, timeout)
        return http.client.HTTPSConnection(
            self._host, self._port, timeout=timeout, context=self._tls
        )


def _trusting(ca: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca)
    except OSError as cause:
        raise ValueError(f"`ca` is {ca}, which is not a file of certificates: {cause}") from None


class Connection:
    """One connection for one thread, which is kept open and made again when it is lost."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self._socket = address.socket(timeout)

    def close(self) -> None:
        self._socket.close()

    def json(
        self, route: str, key: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> dict[str, Any]:
        """The reply to a GET, or to a POST of `body`. A reply of reidd's has `key`."""
        with self._failures():
            reply = _object_in(self._ask(route, body, headers))
        if key not in reply:
            raise self._not_reidd("gave a reply that is not reidd's")
        return reply

    def lines(self, route: str) -> Iterator[bytes]:
        """The whole lines of an event stream, until it is lost."""
        with self._failures(), self._ask(route, None, {"Accept": "text/event-stream"}) as response:
            while (line := response.readline(MAX_LINE_BYTES)).endswith(b"\n"):
                yield line.rstrip(b"\r\n")
            raise ConnectionError("the event stream ended")

    def _ask(
        self, route: str, body: bytes | None, headers: Mapping[str, str]
    ) -> http.client.HTTPResponse:
        def attempt() -> http.client.HTTPResponse:
            method, all_headers = "POST" if body else "GET", {**self._address.headers, **headers}
            self._socket.request(method, self._address.prefix + route, body, all_headers)
            return self._socket.getresponse()

        was_open = self._socket.sock is not None
        try:
            response = attempt()
        except (ConnectionError, ssl.SSLEOFError):
            if not was_open:
                raise
            # The daemon closes idle connections. Every request made here is safe to repeat.
            self.close()
            response = attempt()
        if response.status != 200:
            raise self._refusal(response)
        return response

    def _refusal(self, response: http.client.HTTPResponse) -> Error:
        problem = _object_in(response)
        self.close()
        answered = f"answered {response.status} {response.reason}"
        message = f"{self._address.url} {answered}"
        if "detail" in problem:
            message += f": {problem['detail']}"
        reason = str(problem.get("reason", ""))
        if response.status in TEMPORARY_STATUSES or reason == "broken_upload":
            asked = response.getheader("Retry-After", "")
            return TemporaryError(message, reason or "unreachable", _seconds_in(asked))
        return Error(message, reason) if reason else self._not_reidd(answered)

    def _not_reidd(self, what: str) -> Error:
        self.close()
        return Error(f"{self._address.url} {what}: check that the url is reidd's", "not_reidd")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        url = self._address.url
        try:
            yield
        except ssl.SSLCertVerificationError as cause:
            self.close()
            message = f"{url} shows a certificate that is not trusted ({cause.verify_message})"
            raise Error(f"{message}: give its file as `ca`", "certificate") from None
        except (OSError, http.client.HTTPException) as cause:
            self.close()
            message = f"cannot reach {url} ({cause}): check that reidd is running there"
            raise TemporaryError(message, "unreachable") from None


def _seconds_in(header: str) -> float:
    return float(header) if header.isdecimal() else 0.0


def _object_in(response: http.client.HTTPResponse) -> dict[str, Any]:
    """The JSON object in a body, or else an empty one."""
    body = response.read(MAX_REPLY_BYTES)
    if response.length and len(body) < MAX_REPLY_BYTES:
        raise ConnectionError("the reply broke off")
    try:
        found = json.loads(body)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
